"""A steward sends two people north for each one south, by the anticipation velocity model."""

from collections import Counter

import jupedsim as jps
from shapely import box

sim = jps.Simulation(model=jps.AnticipationVelocityModel(rng_seed=3), geometry=box(0, 0, 24, 12))
steward = sim.add_waypoint_stage((13, 6), 1.5)
north, south = sim.add_exit_stage(box(23, 10, 24, 11)), sim.add_exit_stage(box(23, 1, 24, 2))
description = jps.JourneyDescription([steward, north, south])
description.set_transition_for_stage(
    steward, jps.Transition.create_round_robin_transition([(north, 2), (south, 1)])
)
journey = sim.add_journey(description)
for position in jps.distribute_in_circles_by_number(
    polygon=box(0, 0, 10, 12),
    distance_to_agents=0.6,
    distance_to_polygon=0.4,
    center_point=(5, 6),
    circle_segment_radii=[(0, 2), (2, 4)],
    numbers_of_agents=[9, 21],
    seed=3,
):
    sim.add_agent(
        jps.AnticipationVelocityModelAgentParameters(
            position=position, journey_id=journey, stage_id=steward
        )
    )

left_by = Counter()
while sim.agent_count() and sim.elapsed_time() < 200:
    sim.iterate()
    left_by.update(sim.agent(id).stage_id for id in sim.removed_agents())

visits = {"north": left_by[north], "south": left_by[south]}
print(f"{visits} in {sim.elapsed_time():.1f} s")
