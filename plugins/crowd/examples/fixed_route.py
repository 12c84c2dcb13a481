"""Ten people tour a gallery round its central block, by the social force model."""

import jupedsim as jps
from shapely import box

sim = jps.Simulation(
    model=jps.SocialForceModel(),
    geometry=[(0, 0), (16, 0), (16, 14), (0, 14)],
    excluded_areas=[[(5, 5), (11, 5), (11, 9), (5, 9)]],
)
stages = {
    "paintings": sim.add_waypoint_stage((13.5, 2.5), 1.5),
    "statues": sim.add_waypoint_stage((13.5, 11.5), 1.5),
    "door": sim.add_exit_stage(box(0, 10.5, 1.5, 12.5)),
}
description = jps.JourneyDescription(list(stages.values()))
for here, there in ("paintings", "statues"), ("statues", "door"):
    onward = jps.Transition.create_fixed_transition(stages[there])
    description.set_transition_for_stage(stages[here], onward)
journey = sim.add_journey(description)
for position in jps.distribute_by_density(
    polygon=box(0, 0, 5, 4), density=0.5, distance_to_agents=0.8, distance_to_polygon=0.5, seed=2
):
    sim.add_agent(
        jps.SocialForceModelAgentParameters(
            position=position, journey_id=journey, stage_id=stages["paintings"], desired_speed=1.2
        )
    )

seen = {stage: set() for stage in stages.values()}
while sim.agent_count() and sim.elapsed_time() < 200:
    for agent in sim.agents():
        seen[agent.stage_id].add(agent.id)
    sim.iterate(10)

visits = {name: len(seen[stage]) for name, stage in stages.items()}
print(f"{visits} in {sim.elapsed_time():.1f} s")
