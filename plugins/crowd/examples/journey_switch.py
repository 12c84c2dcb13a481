"""An alarm at 4 s sends the northern row to the fire exit, at a run."""

from collections import Counter

import jupedsim as jps
from shapely import box

sim = jps.Simulation(model=jps.GeneralizedCentrifugalForceModel(), geometry=box(0, 0, 30, 14))
main, fire = sim.add_exit_stage(box(27, 3, 29, 5)), sim.add_exit_stage(box(24, 10, 26, 12))
usual = sim.add_journey(jps.JourneyDescription([main]))
escape = sim.add_journey(jps.JourneyDescription([fire]))
for k in range(12):
    sim.add_agent(
        jps.GeneralizedCentrifugalForceModelAgentParameters(
            position=(2 + 1.5 * (k // 2), 3 + 8 * (k % 2)), journey_id=usual, stage_id=main
        )
    )

sim.iterate(400)
for id in list(sim.agents_in_polygon(box(0, 7, 30, 14))):
    sim.switch_agent_journey(id, escape, fire)
    sim.agent(id).model.desired_speed = 2.0

left_by = Counter()
while sim.agent_count() and sim.elapsed_time() < 200:
    sim.iterate()
    left_by.update(sim.agent(id).stage_id for id in sim.removed_agents())

visits = {"main": left_by[main], "fire": left_by[fire]}
print(f"{visits} in {sim.elapsed_time():.1f} s")
