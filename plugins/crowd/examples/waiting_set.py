"""Sixteen people wait on a platform until boarding begins, at 25 s."""

import jupedsim as jps

sim = jps.Simulation(
    model=jps.CollisionFreeSpeedModel(),
    geometry="POLYGON ((0 0, 24 0, 24 10, 0 10, 0 0), (7 4, 8 4, 8 6, 7 6, 7 4))",
)
platform = sim.add_waiting_set_stage([(16 - x, 3.5 + y) for x in range(4) for y in range(4)])
train = sim.add_exit_stage("POLYGON ((23 4.5, 24 4.5, 24 5.5, 23 5.5, 23 4.5))")
description = jps.JourneyDescription([platform, train])
description.set_transition_for_stage(platform, jps.Transition.create_fixed_transition(train))
journey = sim.add_journey(description)
for k in range(16):
    sim.add_agent(
        jps.CollisionFreeSpeedModelAgentParameters(
            position=(1 + k // 8, 1.3 + k % 8), journey_id=journey, stage_id=platform
        )
    )

sim.iterate(2500)
waiting = sim.get_stage(platform)
visits = {"platform": waiting.count_waiting(), "train": 0}
waiting.state = jps.WaitingSetState.INACTIVE
while sim.agent_count() and sim.elapsed_time() < 200:
    sim.iterate()
    visits["train"] += len(sim.removed_agents())

print(f"{visits} in {sim.elapsed_time():.1f} s")
