"""A Mesa program for each of the ports, with the same rules.

A twin takes the port's `Params` and a seed. It collects no data as it runs, and its `metrics()`
answers as the port's does.
"""

from functools import partial

from ports import OUTBREAK

from .bundled import Boltzmann, Dilemma, Life, Rebellion, Sugarscape, Virus
from .epidemic import Epidemic
from .market import Market
from .opinions import Opinions
from .outbreak import Outbreak
from .vicsek import Vicsek

TWINS = {
    "boltzmann": Boltzmann,
    "life": Life,
    "virus": Virus,
    "sugarscape": Sugarscape,
    "epidemic": Epidemic,
    "outbreak": partial(Outbreak, OUTBREAK),
    "market": Market,
    "rebellion": Rebellion,
    "dilemma": Dilemma,
    "opinions": Opinions,
    "vicsek": Vicsek,
}
