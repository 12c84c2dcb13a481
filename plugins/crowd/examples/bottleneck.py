"""Sixty people pass a 1.2 m bottleneck, and their trajectories go to a file that PedPy reads."""

from pathlib import Path

import jupedsim as jps
from shapely import box

room, neck, beyond = box(0, 0, 8, 8), box(8, 3.4, 10, 4.6), box(10, 0, 14, 8)
writer = jps.SqliteTrajectoryWriter(output_file=Path("bottleneck.sqlite"), every_nth_frame=10)
sim = jps.Simulation(
    model=jps.CollisionFreeSpeedModel(), geometry=room | neck | beyond, trajectory_writer=writer
)
door = sim.add_exit_stage(box(13, 3.5, 14, 4.5))
journey = sim.add_journey(jps.JourneyDescription([door]))
for position in jps.distribute_by_number(
    polygon=room, number_of_agents=60, distance_to_agents=0.5, distance_to_polygon=0.3, seed=1
):
    sim.add_agent(
        jps.CollisionFreeSpeedModelAgentParameters(
            position=position, journey_id=journey, stage_id=door
        )
    )

visits = {"door": 0}
while sim.agent_count() and sim.elapsed_time() < 200:
    sim.iterate()
    visits["door"] += len(sim.removed_agents())
writer.close()

recording = jps.Recording("bottleneck.sqlite")
print(f"{visits} in {sim.elapsed_time():.1f} s; {recording.num_frames} frames")
