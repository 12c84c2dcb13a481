"""Each of 24 people takes the gate with the fewest. The gates open at 30 s."""

import jupedsim as jps
from shapely import box

sim = jps.Simulation(model=jps.CollisionFreeSpeedModelV3(), geometry=box(0, 0, 30, 12))
hall = sim.add_waypoint_stage((9, 6), 2)
gates = {
    name: sim.add_queue_stage([(24 - 0.8 * k, y) for k in range(10)])
    for name, y in {"left": 9, "middle": 6, "right": 3}.items()
}
door = sim.add_exit_stage(box(29, 5.5, 30, 6.5))
description = jps.JourneyDescription([hall, *gates.values(), door])
description.set_transition_for_stage(
    hall, jps.Transition.create_least_targeted_transition(list(gates.values()))
)
for gate in gates.values():
    description.set_transition_for_stage(gate, jps.Transition.create_fixed_transition(door))
journey = sim.add_journey(description)
for k in range(24):
    sim.add_agent(
        jps.CollisionFreeSpeedModelV3AgentParameters(
            position=(1 + k // 6, 3.4 + k % 6), journey_id=journey, stage_id=hall
        )
    )

sim.iterate(3000)
visits = {name: sim.get_stage(gate).count_targeting() for name, gate in gates.items()}
while sim.agent_count() and sim.elapsed_time() < 200:
    if sim.iteration_count() % 200 == 0:
        for gate in gates.values():
            sim.get_stage(gate).pop(1)
    sim.iterate()

print(f"{visits} in {sim.elapsed_time():.1f} s")
