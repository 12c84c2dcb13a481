"""Five people follow a guide round a wall. The script removes them at the meeting point."""

import math

import jupedsim as jps
from shapely import box

floor, meeting = box(0, 0, 20, 12) - box(9.5, 0, 10.5, 7), (18, 2)
sim = jps.Simulation(model=jps.CollisionFreeSpeedModel(), geometry=floor)
steering = sim.add_direct_steering_stage()
journey = sim.add_journey(jps.JourneyDescription([steering]))
guide, *followers = [
    sim.add_agent(
        jps.CollisionFreeSpeedModelAgentParameters(
            position=(5 - 0.8 * k, 2), journey_id=journey, stage_id=steering
        )
    )
    for k in range(6)
]
way = jps.RoutingEngine(floor).compute_waypoints(sim.agent(guide).position, meeting)
print(f"The guide has {sum(map(math.dist, way, way[1:])):.1f} m to go")

sim.agent(guide).target = meeting
arrived = set()
while sim.agent_count() and sim.elapsed_time() < 200:
    lead = meeting if guide in arrived else sim.agent(guide).position
    for id in followers:
        if id not in arrived:
            sim.agent(id).target = lead
    for id in list(sim.agents_in_range(meeting, 0.5)):
        sim.mark_agent_for_removal(id)
        arrived.add(id)
    sim.iterate(10)

visits = {"meeting": len(arrived)}
print(f"{visits} in {sim.elapsed_time():.1f} s")
