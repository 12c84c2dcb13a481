"""Agent-based simulation with worlds as plugins and one result for one seed."""

import importlib
import os
from typing import TYPE_CHECKING, Any

try:
    importlib.import_module("swarmcore.kernel.abi")
except ModuleNotFoundError:
    raise ImportError(
        f"the swarmcore in {os.path.dirname(__file__)} has not been compiled. In a checkout, run "
        "`make demo` or `pip install -e .`; to use an installed copy, start Python elsewhere"
    ) from None

from swarmcore.hookspecs import hookimpl
from swarmcore.kernel.errors import (
    IllegalActionError,
    InputError,
    Interrupt,
    OutOfMobilityFieldError,
    Preempted,
    StateError,
    unknown,
)
from swarmcore.kernel.events import Event
from swarmcore.kernel.exact import exact_sum
from swarmcore.kernel.processes import Process
from swarmcore.kernel.random import Random
from swarmcore.kernel.resources import Request, Resource
from swarmcore.kernel.version import __version__ as __version__
from swarmcore.model.actions import (
    Actions,
    BatchActions,
    CellActions,
    CellBatchActions,
    ContinuousActions,
    ContinuousBatchActions,
    LinkActions,
)
from swarmcore.model.agent import Agent, BatchAgent
from swarmcore.model.cell_senses import Cell, Cells
from swarmcore.model.cells import CompiledCellActions
from swarmcore.model.compiled import CompiledActions, CompiledAgent, CompiledLinkActions
from swarmcore.model.continuous import CompiledContinuousActions
from swarmcore.model.ground import CellField
from swarmcore.model.handle import action
from swarmcore.model.links import Links
from swarmcore.model.mail import Message
from swarmcore.model.neighbors import Neighbor, Neighbors
from swarmcore.model.placing import Scatter
from swarmcore.model.requests import Stock
from swarmcore.model.state import State, visible
from swarmcore.spaces.continuous import ContinuousSpace
from swarmcore.spaces.graph import Graph
from swarmcore.spaces.grid import Grid, HexGrid
from swarmcore.spaces.obstacles import Circle
from swarmcore.spaces.plan import read_plan
from swarmcore.spaces.ranges import Anywhere, Hops, Moore, Nothing, Offsets, OwnCell, VonNeumann
from swarmcore.spaces.routes import Route, Router
from swarmcore.spaces.spatial_hash import SpatialHash

if TYPE_CHECKING:
    from pydantic import Field

    from swarmcore.canvas import Canvas
    from swarmcore.catalog import describe, list_plugins
    from swarmcore.checkpoints import load
    from swarmcore.launch import Scenario, resume, run
    from swarmcore.model.member import Member
    from swarmcore.model.objects import Objects
    from swarmcore.model.paint_agents import Columns, Look
    from swarmcore.model.params import Params, Plan
    from swarmcore.model.population import Population
    from swarmcore.model.world import World
    from swarmcore.registry import Registry
    from swarmcore.render.files import picture, render_to
    from swarmcore.simulation import Simulation, Snapshot
    from swarmcore.storage.reader import Recording, open_recording
    from swarmcore.storage.recorder import Frame, Recorder
    from swarmcore.tools.profiler import profile
    from swarmcore.tools.scaffold import new_plugin
    from swarmcore.tools.sweep_results import SweepResult
    from swarmcore.tools.sweeps import open_sweep, sweep
    from swarmcore.viewer.notebook import widget
    from swarmcore.viewer.server import Viewer, view

# These need pydantic, or more, and are imported on first use.
_LATER = {
    "pydantic": ["Field"],
    "swarmcore.canvas": ["Canvas"],
    "swarmcore.catalog": ["describe", "list_plugins"],
    "swarmcore.launch": ["Scenario", "resume", "run"],
    "swarmcore.checkpoints": ["load"],
    "swarmcore.model.member": ["Member"],
    "swarmcore.model.paint_agents": ["Columns", "Look"],
    "swarmcore.model.objects": ["Objects"],
    "swarmcore.model.params": ["Params", "Plan"],
    "swarmcore.model.population": ["Population"],
    "swarmcore.model.world": ["World"],
    "swarmcore.registry": ["Registry"],
    "swarmcore.render.files": ["picture", "render_to"],
    "swarmcore.simulation": ["Simulation", "Snapshot"],
    "swarmcore.storage.reader": ["Recording", "open_recording"],
    "swarmcore.storage.recorder": ["Frame", "Recorder"],
    "swarmcore.tools.profiler": ["profile"],
    "swarmcore.tools.scaffold": ["new_plugin"],
    "swarmcore.tools.sweep_results": ["SweepResult"],
    "swarmcore.tools.sweeps": ["open_sweep", "sweep"],
    "swarmcore.viewer.notebook": ["widget"],
    "swarmcore.viewer.server": ["Viewer", "view"],
}

__all__ = [
    "Actions",
    "Agent",
    "Anywhere",
    "BatchActions",
    "BatchAgent",
    "Canvas",
    "Cell",
    "CellActions",
    "CellBatchActions",
    "CellField",
    "Cells",
    "Circle",
    "Columns",
    "CompiledActions",
    "CompiledAgent",
    "CompiledCellActions",
    "CompiledContinuousActions",
    "CompiledLinkActions",
    "ContinuousActions",
    "ContinuousBatchActions",
    "ContinuousSpace",
    "Event",
    "Field",
    "Frame",
    "Graph",
    "Grid",
    "HexGrid",
    "Hops",
    "IllegalActionError",
    "InputError",
    "Interrupt",
    "LinkActions",
    "Links",
    "Look",
    "Member",
    "Message",
    "Moore",
    "Neighbor",
    "Neighbors",
    "Nothing",
    "Objects",
    "Offsets",
    "OutOfMobilityFieldError",
    "OwnCell",
    "Params",
    "Plan",
    "Population",
    "Preempted",
    "Process",
    "Random",
    "Recorder",
    "Recording",
    "Registry",
    "Request",
    "Resource",
    "Route",
    "Router",
    "Scatter",
    "Scenario",
    "Simulation",
    "Snapshot",
    "SpatialHash",
    "State",
    "StateError",
    "Stock",
    "SweepResult",
    "Viewer",
    "VonNeumann",
    "World",
    "action",
    "describe",
    "exact_sum",
    "get_include",
    "hookimpl",
    "list_plugins",
    "load",
    "new_plugin",
    "open_recording",
    "open_sweep",
    "picture",
    "profile",
    "read_plan",
    "render_to",
    "resume",
    "run",
    "sweep",
    "unknown",
    "view",
    "visible",
    "widget",
]


def get_include() -> str:
    """The folder to put on Cython's include path, to cimport swarmcore."""
    return os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _LATER.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(module), name)
                return globals()[name]
        raise AttributeError(f"module 'swarmcore' has no attribute {name!r}")
