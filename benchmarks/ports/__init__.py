"""Well-known models in plain Python, written from the manual with no thought for the compiler.

Each module stands alone, and its defaults are the size at which it is timed:

    swarmcore run benchmarks/ports/life.py:Life

Nothing here imports Mesa, so the tests can run every port, compiled and interpreted.
"""

import importlib.util
import sys
from pathlib import Path
from typing import Any, NamedTuple

import swarmcore as sc

from .boltzmann import Boltzmann
from .dilemma import Dilemma
from .epidemic import Epidemic
from .life import Life
from .market import Market
from .opinions import Opinions
from .rebellion import Rebellion
from .sugarscape import Sugarscape
from .vicsek import Vicsek
from .virus import Virus


def load_example(name: str) -> Any:
    path = Path(__file__).parents[2] / "examples" / f"{name}.py"
    spec = importlib.util.spec_from_file_location(f"example_{name}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


OUTBREAK = load_example("epidemic")  # the one that is written with rules


class Port(NamedTuple):
    world: type[sc.World]
    small: dict[str, Any]  # parameters for a quick test
    params: dict[str, Any]  # parameters for the benchmark
    steps: int

    def simulation(self, *, compile: bool, seed: int = 1, small: bool = False) -> sc.Simulation:
        params = self.small if small else self.params
        return sc.Simulation(self.world, seed=seed, params=params, threads=1, compile=compile)

    def digest(self, *, compile: bool, seed: int = 1, small: bool = False) -> str:
        """Of the state after the last step. It must not depend on `compile`."""
        with self.simulation(compile=compile, seed=seed, small=small) as sim:
            sim.run(steps=self.steps)
            return sim.digest()


PORTS = {
    "boltzmann": Port(Boltzmann, {"people": 60, "size": 8}, {"people": 2500, "size": 50}, 50),
    "life": Port(Life, {"size": 12, "density": 0.35}, {"size": 50}, 100),
    "virus": Port(Virus, {"nodes": 100, "outbreak": 5}, {"nodes": 2000, "outbreak": 20}, 100),
    "sugarscape": Port(Sugarscape, {"foragers": 50}, {"foragers": 200}, 100),
    "epidemic": Port(Epidemic, {"people": 200, "first_cases": 8}, {"people": 5000}, 90),
    "outbreak": Port(OUTBREAK.Epidemic, {"people": 300, "first_cases": 0.05}, {}, 90),
    "market": Port(Market, {"traders": 40}, {"traders": 1000}, 100),
    "rebellion": Port(
        Rebellion, {"size": 12, "vision": 2, "legitimacy": 0.6, "longest_term": 8}, {"size": 40}, 50
    ),
    "dilemma": Port(Dilemma, {"size": 10}, {"size": 50}, 50),
    "opinions": Port(Opinions, {"people": 60}, {"people": 2000}, 50),
    "vicsek": Port(Vicsek, {"particles": 40, "size": 5}, {"particles": 500, "size": 16}, 100),
}
