"""A simulation's state at one moment, in named pieces, and where two such moments differ."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarmcore.kernel.events import Event
from swarmcore.model.agents.agent import Agent
from swarmcore.model.agents.attributes import has_own_state
from swarmcore.model.agents.codings import Categories
from swarmcore.model.context import context_of
from swarmcore.model.distributed import made_whole
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.digest import Tree, digest_of
from swarmcore.model.snapshot.references import References
from swarmcore.model.snapshot.world_state import own_attributes
from swarmcore.runtime.simulation import Simulation
from swarmcore.testing.report import Difference

#: For each piece, by its name in messages: the ids of the agents that own its items, and its value.
Pieces = dict[str, tuple[Any, Tree]]
MAPPINGS = {"dict": 1, "Counter": 1, "OrderedDict": 1, "defaultdict": 2, "dataclass": 2}
SEQUENCES = {"list": 1, "tuple": 1, "deque": 2, "namedtuple": 2}  # with where the items start
NOTHING = ["nothing"]


@dataclass(frozen=True)
class StateFrame:
    step: int
    time: float
    digests: dict[str, str]  # a digest of each piece
    packed: bytes | None  # the pieces, unless the run was too long to keep them
    #: For each column that stores codes, by its piece: what some of the codes stand for.
    meanings: dict[str, dict[str, str]] = field(default_factory=dict)

    def pieces(self) -> Pieces:
        return {} if self.packed is None else pickle.loads(self.packed)

    def sets(self) -> list[str]:
        """The pieces that hold a set of several items."""
        return [name for name, (_, tree) in self.pieces().items() if _has_set(tree)]


def frame_of(sim: Simulation, with_metrics: bool = False) -> StateFrame:
    """It covers what the digest does."""
    references = References(sim.world)

    def refer(value: Any) -> Tree:
        return ["event", value.tick] if isinstance(value, Event) else references.refer(value)

    encoder, pieces = Encoder(refer, True), {}
    for name, ids, value in _values(sim):
        tree = encoder.encode(value, "the state")
        pieces[name] = ids, made_whole(tree) if sim.ranks > 1 else tree
    for name, value in _metrics(sim).items() if with_metrics else ():
        pieces[f"metric {name!r}"] = None, encoder.encode(value, "a metric")
    digests = {name: digest_of(tree) for name, (_, tree) in pieces.items()}
    return StateFrame(sim.steps, sim.now, digests, pickle.dumps(pieces), _meanings(sim))


def _meanings(sim: Simulation) -> dict[str, dict[str, str]]:
    meanings = {}
    for name, population in sim.world.populations.items():
        for column in core_of(population).data.fields.values():
            if (coding := column.coding) is not None:
                names = coding.names if isinstance(coding, Categories) else {coding.none or 0: None}
                words = {repr(code): repr(each) for code, each in names.items()}
                meanings[f"column {column.name!r} of {name!r}"] = words
    return meanings


def _metrics(sim: Simulation) -> dict[str, Any]:
    try:
        return sim.metrics()
    except Exception:  # the check of the metrics reports it
        return {}


def _values(sim: Simulation) -> Iterator[tuple[str, Any, Any]]:
    """The pieces of a state, with those first that say most about a fault."""
    world, context = sim.world, context_of(sim.world)
    states = {name: each.state() for name, each in context.populations.items()}
    for name, state in states.items():
        columns = state.pop("columns")
        ids = np.asarray(columns.pop("id"))
        yield f"the ids of {name!r}", None, ids
        for column in sorted(columns, key=lambda column: column.startswith("_")):
            yield f"column {column!r} of {name!r}", ids, columns[column]
        own = [k for k, (_, cls, _) in enumerate(state["kinds"]) if issubclass(cls, Agent)]
        ids = ids[np.isin(np.asarray(columns["_kind"]), own)]
        yield f"the memory of {name!r}", ids, state.pop("agents")
    for name, part in context.parts.items():
        if name in context.fields:
            state = part.state()
            yield f"field {name!r}", None, state.pop("values")
            yield f"the draws of field {name!r}", None, state
        elif not isinstance(part, Population):
            yield f"part {name!r}", None, part.state()
    if has_own_state(type(world)):
        yield f"{type(world).__name__}.state()", None, world.state()
    else:
        for name, value in own_attributes(world).items():
            yield f"attribute {type(world).__name__}.{name}", None, value
    for name, state in states.items():
        yield f"population {name!r}", None, state
    yield "the time", None, sim.now
    yield "whether it has finished", None, context.finished
    yield "the next id", None, context.engine.next_id
    yield "the number of phases", None, context.engine.phases
    yield "the number of turns", None, context.engine.agent_steps


def difference(expected: StateFrame, found: StateFrame) -> Difference | None:
    names = expected.digests | found.digests
    name = next((n for n in names if expected.digests.get(n) != found.digests.get(n)), None)
    if name is None:
        return None
    if expected.packed is None or found.packed is None:
        one, other = (f"digest {each.digests.get(name)}" for each in (expected, found))
        return Difference(expected.step, expected.time, name, None, one, other)
    ids, ours = expected.pieces().get(name, (None, NOTHING))
    _, theirs = found.pieces().get(name, (None, NOTHING))
    path, one, other = _first_unequal(ours, theirs)
    one, other = (expected.meanings.get(name, {}).get(code, code) for code in (one, other))
    agent = None
    if name.startswith("the ids of"):
        agent = int(np.setxor1d(ours[1], theirs[1])[0])
        one, other = ("present" if agent in each[1] else "absent" for each in (ours, theirs))
        path = []
    elif ids is not None and path and path[0] < len(ids):
        agent = int(ids[path.pop(0)])
    where = f"{name} at {''.join(f'[{key!r}]' for key in path)}" if path else name
    return Difference(expected.step, expected.time, where, agent, one, other)


def _first_unequal(one: Tree, other: Tree) -> tuple[list[Any], str, str]:
    """The keys that lead to the first items that differ, and those items in words."""
    tag = one[0] if type(one) is type(other) is list and one[0] == other[0] else None
    if tag == "array":
        a, b = np.atleast_1d(one[1], other[1])
        if (a.shape, a.dtype) == (b.shape, b.dtype):
            # By their bytes, as in a digest: NaN equals itself, and 0.0 is not -0.0.
            unlike = np.frombuffer(a.tobytes(), np.uint8) != np.frombuffer(b.tobytes(), np.uint8)
            at = np.unravel_index(int(unlike.argmax()) // a.itemsize, a.shape)
            return [int(k) for k in at], repr(a[at].item()), repr(b[at].item())
    elif tag == "object" and one[1] == other[1]:
        return _first_unequal(one[2], other[2])
    elif tag in MAPPINGS or tag in SEQUENCES:
        ours, theirs = _items(one), _items(other)
        for key in ours | theirs:
            pair = ours.get(key, NOTHING), theirs.get(key, NOTHING)
            if digest_of(pair[0]) != digest_of(pair[1]):
                path, *words = _first_unequal(*pair)
                return [key, *path], words[0], words[1]
    return [], _words(one), _words(other)


def _items(tree: Tree) -> dict[Any, Tree]:
    if tree[0] in SEQUENCES:
        return dict(enumerate(tree[SEQUENCES[tree[0]] :]))
    rest = tree[MAPPINGS[tree[0]] :]
    keys = [_words(key) if type(key) is list else key for key in rest[::2]]
    return dict(zip(keys, rest[1::2], strict=True))


def _words(tree: Tree) -> str:
    if type(tree) is not list:
        text = repr(tree)
    elif tree == NOTHING:
        text = "nothing"
    elif tree[0] == "scalar":
        text = repr(tree[1].item())
    elif tree[0] == "array":
        text = f"an array of {tree[1].dtype} with shape {tree[1].shape}"
    elif tree[0] in MAPPINGS:
        text = "{" + ", ".join(f"{k!r}: {_words(v)}" for k, v in _items(tree).items()) + "}"
    else:
        text = f"{tree[0]}({', '.join(map(_words, tree[1:40]))})"
    return text if len(text) <= 120 else text[:117] + "..."


def _has_set(tree: Tree) -> bool:
    if type(tree) is not list:
        return False
    return (tree[0] in ("set", "frozenset") and len(tree) > 2) or any(map(_has_set, tree[1:]))
