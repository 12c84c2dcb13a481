"""The compiler's tables declare each operation and request. Every form is held against them."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import swarmcore as sc
from swarmcore.cluster.neighborhoods import DistributedNeighborhoods, DistributedPicks
from swarmcore.compiler import program  # noqa: F401 (it fills the tables)
from swarmcore.compiler.core.protocols import Members
from swarmcore.compiler.engine import actions, found, queries
from swarmcore.model.agents.batch_me import BatchMe
from swarmcore.model.agents.me import Me
from swarmcore.model.agents.neighborhoods import Neighborhoods, Picks
from swarmcore.model.cells import translation as cells
from swarmcore.model.cells.actions import CellShortcuts
from swarmcore.model.continuous import translation as continuous

MODEL = Path(sc.get_include(), "swarmcore/model")


def names(*classes):
    return {name for cls in classes for name in dir(cls) if not name.startswith("_")}


def declared(*modules):
    """The C methods and functions of these .pxd files."""
    text = "".join((MODEL / f"{module}.pxd").read_text() for module in modules)
    return set(re.findall(r"^ *cdef (?!inline|class)[\w *]+?(\w+)\(", text, re.M))


TABLES = [actions.ANYWHERE, actions.REQUESTS, cells.SENSES, continuous.SENSES, queries.CELLS]
OPERATIONS = {*Members(*TABLES).table(), *found.CELL.table(), "random_cell", "count_equal"}
BATCH = names(sc.CellBatchActions, sc.ContinuousBatchActions, BatchMe, Neighborhoods, Picks)
CYTHON = declared("compiled", "turn", "carrying", "cells/__init__", "continuous/__init__")

# Where a form lacks an operation's name: what it has in its place, or None and the reason.
BY_COLUMN = dict.fromkeys(["dx", "dy", "dz"])  # these are columns of a result
BATCH_DIFFERS = {
    "outcome": "won",
    "is_empty": "empty",
    **BY_COLUMN,
    **dict.fromkeys(["send", "messages", "link", "unlink", "neighbors_of"]),  # it has no links
    **dict.fromkeys(["in_neighbors", "out_neighbors"]),
    **dict.fromkeys(["ids", "filter", "shuffled"]),  # it never lists an agent's neighbours
    **dict.fromkeys(["find", "anyone", "has_room", "carrying", "pick_up", "drop"]),  # nor has these
    "peers": None,  # it never lists an agent's neighbours
    "kind": None,  # all of a batch have one
}
CYTHON_DIFFERS = {
    "agents": "agents_at",
    "kill": "claim",
    "messages": "message",
    "ray": "rays",
    "is_empty": "empty",
    **dict.fromkeys([*BY_COLUMN, "offset", "distance"], "value"),
    **dict.fromkeys(["count", "ids", "filter", "shuffled"], "hit"),  # it loops over the hits itself
    **dict.fromkeys(["world", "find", "anyone", "neighbors_of", "peers"]),  # need the GIL
    "has_room": None,
}


@pytest.mark.parametrize(
    ("form", "differs"), [(BATCH, BATCH_DIFFERS), (CYTHON, CYTHON_DIFFERS)], ids=["batch", "cython"]
)
def test_each_form_has_each_operation(form, differs):
    assert OPERATIONS - form == differs.keys()
    assert set(filter(None, differs.values())) <= form


def test_no_form_has_an_operation_of_its_own():
    assert names(CellShortcuts, sc.ContinuousActions, Me) <= OPERATIONS
    assert {"won", "lost", "memory", "found", "dims", "assign"} == BATCH - OPERATIONS
    on_cells = declared("cells/__init__") - {"keep_empty", "count_moves", "kth_move", "locate"}
    assert on_cells - OPERATIONS == {"agents_at", "check_move_to", "count_equal_int", "field"}


@pytest.mark.parametrize("name", sorted(names(Me) & names(BatchMe) - names(sc.Actions)))
def test_a_batch_request_has_the_same_keywords_and_a_mask(name):
    one, many = getattr(Me, name), getattr(BatchMe, name)
    if callable(one):
        keywords = [list(inspect.signature(method).parameters) for method in (one, many)]
        keywords[1].remove("where")
        assert keywords[0] == keywords[1]


def test_ranks_have_the_reductions_of_one_process():
    assert names(Neighborhoods) - names(DistributedNeighborhoods) == {"empty"}  # only in a turn
    assert names(Picks) - names(DistributedPicks) == {"agents"}


class Plant(sc.State):
    color: int = sc.visible(0)
    alike: int = 0
    free: int = 0
    met: int = 0


class Seeding(sc.CellActions[Plant]):
    @sc.action
    def live(self, me):
        me.alike, me.free = me.count_equal("color", me.color), len(me.mobility_field().empty())
        if me.phase == "move":
            if (cell := me.random_cell(empty=True)) is not None:
                me.move_to(cell)
            return
        me.met = me.perceived_cells().choice().agents().sum("color")
        if me.color == 1:
            me.spawn(at=me.mobility_field().empty().nearest(), color=2)


class BatchSeeding(sc.CellBatchActions[Plant]):
    @sc.action
    def live(self, me):
        me.alike, me.free = me.count_equal("color", me.color), me.mobility_field().empty().count()
        if me.phase == "move":
            me.move_to(me.random_cell(empty=True))
            return
        me.met = me.perceived_cells().choice().agents().sum("color")
        me.spawn(where=me.color == 1, at=me.mobility_field().empty().nearest(), color=2)


class One(sc.Agent[Seeding]):
    def update(self, actions):
        actions.live()


class Many(sc.BatchAgent[BatchSeeding]):
    def update(self, actions):
        actions.live()


@pytest.mark.parametrize("capacity", [None, 1])
def test_the_operations_on_cells_give_the_same_in_each_form(capacity):
    class Meadow(sc.World):
        def setup(self):
            grid = sc.Grid((12, 12), capacity=capacity)
            self.plants = self.add_population(
                "plants", (Seeding, BatchSeeding), grid, perception=1, mobility=1
            )

        def populate(self):
            super().populate()
            self.plants["color"] = self.plants.ids % 3

        def step(self):
            self.plants.act("move")
            self.plants.act("seed")

    def table(agent, compile):
        with sc.Simulation(Meadow, seed=1, agents={agent: 60}, compile=compile) as sim:
            sim.run(steps=3)
            if compile:
                report = sc.profile(Meadow, agents={agent: 60}, steps=3, compile=True)
                assert report["classes"][0]["native_turns"] == report["classes"][0]["turns"]
            return {name: values for name, values in sim.table().items() if name != "kind"}

    expected = table(One, False)
    assert len(expected["id"]) > 80 and expected["met"].any() and expected["alike"].any()
    np.testing.assert_equal(table(Many, False), expected)
    np.testing.assert_equal(table(One, True), expected)
