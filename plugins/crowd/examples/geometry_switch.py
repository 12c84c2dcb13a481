"""A shutter opens at 3 s, and those who were going the long way round turn to it."""

import jupedsim as jps
from shapely import box

shut = box(0, 0, 20, 24) - box(9.5, 0, 10.5, 21)
shutter = box(9.5, 2, 10.5, 5)
sim = jps.Simulation(model=jps.CollisionFreeSpeedModel(), geometry=shut)
door = sim.add_exit_stage(box(19, 3, 20, 4))
journey = sim.add_journey(jps.JourneyDescription([door]))
for position in jps.distribute_in_circles_by_density(
    polygon=box(0, 0, 8, 8),
    distance_to_agents=0.6,
    distance_to_polygon=0.3,
    center_point=(4, 4),
    circle_segment_radii=[(0, 3)],
    densities=[0.72],
    seed=4,
):
    sim.add_agent(
        jps.CollisionFreeSpeedModelAgentParameters(
            position=position, journey_id=journey, stage_id=door
        )
    )

sim.iterate(300)
sim.switch_geometry(shut | shutter)
passed, left = set(), 0
while sim.agent_count() and sim.elapsed_time() < 200:
    sim.iterate()
    left += len(sim.removed_agents())
    if sim.iteration_count() % 10 == 0:
        passed.update(sim.agents_in_polygon(shutter))

visits = {"shutter": len(passed), "door": left}
print(f"{visits} in {sim.elapsed_time():.1f} s")
