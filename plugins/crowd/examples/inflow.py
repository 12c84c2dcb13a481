"""People enter a corridor whenever there is room, and slow down on a ramp. A writer counts them."""

import contextlib

import jupedsim as jps
from shapely import box


class Headcount(jps.TrajectoryWriter):
    def begin_writing(self, simulation):
        self.counts = []

    def write_iteration_state(self, simulation):
        if simulation.iteration_count() % self.every_nth_frame() == 0:
            self.counts.append(simulation.agent_count())

    def every_nth_frame(self):
        return 100


headcount = Headcount()
sim = jps.Simulation(
    model=jps.CollisionFreeSpeedModel(), geometry=box(0, 0, 20, 3), trajectory_writer=headcount
)
door = sim.add_exit_stage(box(19, 0, 20, 3))
journey = sim.add_journey(jps.JourneyDescription([door]))
entrances = jps.distribute_until_filled(
    polygon=box(0, 0, 2, 3), distance_to_agents=0.8, distance_to_polygon=0.4, seed=5
)

visits = {"entrance": 0, "door": 0}
while visits["door"] < 30 and sim.elapsed_time() < 200:
    if visits["entrance"] < 30 and sim.iteration_count() % 80 == 0:
        person = jps.CollisionFreeSpeedModelAgentParameters(
            position=entrances[visits["entrance"] % len(entrances)],
            journey_id=journey,
            stage_id=door,
        )
        with contextlib.suppress(RuntimeError):  # somebody is in the way
            sim.add_agent(person)
            visits["entrance"] += 1
    for agent in sim.agents():
        agent.model.desired_speed = 0.8 if 8 < agent.position[0] < 12 else 1.3
    sim.iterate()
    visits["door"] += len(sim.removed_agents())

print(f"{visits} in {sim.elapsed_time():.1f} s; at most {max(headcount.counts)} inside")
