"""Any world as an environment of PettingZoo or Gymnasium. It needs the extra `rl`."""

try:
    import gymnasium  # noqa: F401
    import pettingzoo  # type: ignore[import-untyped]  # noqa: F401
except ModuleNotFoundError as error:
    error.add_note("swarmcore.rl needs PettingZoo: pip install 'swarmcore-sim[rl]'")
    raise

from swarmcore.rl.learners import Learners
from swarmcore.rl.parallel import Environment
from swarmcore.rl.vector import VectorEnvironment

__all__ = ["Environment", "Learners", "VectorEnvironment"]
