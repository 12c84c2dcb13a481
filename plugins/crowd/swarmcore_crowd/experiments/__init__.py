"""Walking experiments, simulated: `python -m swarmcore_crowd.experiments` prints the comparison.

The gate and the single file need measurements that are not ours to ship. `--data FOLDER` adds them
from gate.wkt, gate_starts.csv and rimea16_percentile_reference.csv there.
"""

from swarmcore_crowd.experiments.table import Experiment, all_experiments

__all__ = ["Experiment", "all_experiments"]
