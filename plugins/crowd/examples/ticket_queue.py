"""Twelve people queue at a desk that serves one every three seconds."""

import jupedsim as jps
from shapely import box

sim = jps.Simulation(model=jps.CollisionFreeSpeedModelV2(), geometry=box(0, 0, 24, 6))
desk = sim.add_queue_stage([(18 - 0.8 * k, 3) for k in range(12)])
door = sim.add_exit_stage([(23, 2.5), (24, 2.5), (24, 3.5), (23, 3.5)])
description = jps.JourneyDescription([desk, door])
description.set_transition_for_stage(desk, jps.Transition.create_fixed_transition(door))
journey = sim.add_journey(description)

person = jps.CollisionFreeSpeedModelV2AgentParameters(journey_id=journey, stage_id=desk)
for k in range(12):
    person.position = (8 - 0.6 * k, 2 + k % 3)
    sim.add_agent(person)

queue, visits = sim.get_stage(desk), {"desk": 0, "door": 0}
while sim.agent_count() and sim.elapsed_time() < 200:
    sim.iterate()
    visits["door"] += len(sim.removed_agents())
    if sim.elapsed_time() > 11 and sim.iteration_count() % 300 == 0 and queue.count_enqueued():
        queue.pop(1)
        visits["desk"] += 1

print(f"{visits} in {sim.elapsed_time():.1f} s")
