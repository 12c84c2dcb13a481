"""Nodes go by their labels, edges keep their weights, and a missing range is an error."""

import math

import networkx as nx
import numpy as np
import pytest
from both_ways import agree, one_each, probing, world_of
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmcore as sc
from swarmcore.journeys import Journeys, Traveller
from swarmcore.model.cells.node_labels import IDS_ARE_LABELS
from swarmcore.render.drawing import draw
from swarmcore.render.replay import Replay

LABELS = {
    "shuffled": [2, 0, 1, 3],
    "from one": [1, 2, 3, 4],
    "with gaps": [10**12, -1, 7, 50],
    "strings": ["ayr", "oban", "perth", "wick"],
    "tuples": [(0, 0), (0, 1), (1, 1), (1, 0)],
    "mixed": ["a", 0, (1, 2), 2.5],
}
each_labels = pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
FORMS = sc.CellActions, sc.CellBatchActions


def path_of(labels, **options):
    return sc.Graph.from_networkx(nx.path_graph(labels), **options)


def idle(self, actions):
    pass


class Many(sc.BatchAgent[sc.CellBatchActions]):
    pass


def batch_of(update):
    return type("Scripted", (Many,), {"update": update})


@each_labels
def test_a_place_is_a_label(scene, labels):
    seen = []

    def look(self, actions):
        others = [other.position for other in actions.neighbors()]
        seen.append((actions.position, actions.location.position, set(others)))

    sim = scene(look, FORMS, graph := path_of(labels), at=labels, perception=1)
    folk = sim.world.folk
    assert folk.positions.tolist() == [member.position for member in folk] == labels
    assert list(folk["location_id"]) == list(map(graph.id_of, labels))
    sim.step()
    assert seen == [(label, label, set(nx.path_graph(labels)[label])) for label in labels]
    folk.place(folk.ids, folk.positions[::-1])
    for label in labels:
        folk.add(type("Idle", (sc.Agent,), {"update": idle}), 2, at=label)
    assert folk.positions.tolist() == labels[::-1] + [each for each in labels for _ in "12"]
    for missing in 99, "skye", (9, 9), (2, 2, 2):
        with pytest.raises(sc.InputError):
            folk.place([0, 1], missing)


def test_a_number_is_an_id_only_where_no_label_is_a_number(scene):
    assert scene(idle, FORMS, path_of(LABELS["strings"]), at=[1]).world.folk.positions == ["oban"]
    with pytest.raises(sc.InputError, match="there is no node 0"):
        scene(idle, FORMS, path_of(LABELS["from one"]), at=[0])
    with pytest.raises(sc.InputError, match=r"there is no node \(2, 3\)"):
        scene(idle, FORMS, path_of(LABELS["tuples"]), count=2).world.folk.place([0, 1], (2, 3))


@each_labels
@pytest.mark.parametrize("is_batch", [False, True])
def test_a_move_never_takes_a_label_for_an_id(scene, labels, is_batch):
    graph = path_of(labels)

    def moved(goal, **by):
        def update(self, actions):
            actions.move_to([goal] if is_batch else goal, **by)

        agent = batch_of(update) if is_batch else update
        sim = scene(agent, FORMS, graph, at=labels[:1], mobility=sc.Anywhere())
        sim.step()
        return sim.world.folk.get(0).position

    for label in labels:
        assert moved(label, by="label") == moved(graph.id_of(label), by="id") == label
        if label in range(4) and graph.id_of(label) != label:
            with pytest.raises(sc.OutOfMobilityFieldError, match="label of one node and the id"):
                moved(label)
        else:
            assert moved(label) == label
    with pytest.raises(sc.OutOfMobilityFieldError, match="by is 'name'"):
        moved(0, by="name")


@each_labels
def test_compiled_agents_agree(labels):
    lines = [
        "see((me.position, me.location.position, [n.position for n in me.neighbors()]))",
        "me.move_to(me.mobility_field().choice().position, by='label')",
        "me.move_to(me.mobility_field().choice().id, by='id')",
        "me.move_to(me.mobility_field().choice().id)",
        "me.move_to(me.mobility_field().choice().position)",
    ]
    model = probing("CellActions", one_each(lines))
    agree(world_of(model, path_of(labels), perception=1, mobility=1), stops=True)


def test_whole_labels_and_weights_stay_in_machine_code():
    body = """
        cheapest = min(me.mobility_field(), key=lambda cell: cell.edge_weight or 9.0)
        see((me.position, cheapest.position, sum(n.edge_weight for n in me.neighbors())))
        me.move_to(cheapest.id, by="id")
    """
    graph = path_of(LABELS["from one"], weights=[3, 2, 0.5])
    agree(world_of(probing("CellActions", body), graph, perception=1, mobility=1), threads=(1, 2))


def test_a_field_goes_by_label_or_refuses(scene):
    def field_on(labels):
        def setup(world):
            world.tax = world.add_field("tax", world.folk.space)

        return scene(idle, FORMS, path_of(labels), setup=setup).world.tax

    for name in "shuffled", "with gaps", "strings", "tuples":
        field, labels = field_on(LABELS[name]), LABELS[name]
        field[labels[0]], field[labels[2:]] = 5, [6, 7]
        assert [field.values[field.space.id_of(label)] for label in labels] == [5, 0, 6, 7]
        assert (field[labels[0]], field[field.values > 5].sum(), len(field[1:])) == (5, 13, 3)
    for index in 2, [2], np.array([2]):
        with pytest.raises(sc.InputError, match="2 is the label of one node and the id of another"):
            field_on(LABELS["from one"])[index]


@each_labels
def test_journeys_name_their_places_by_label(scene, labels):
    class Walking(sc.CellActions[Traveller]):
        @sc.action
        def walk(self, me):
            me.move_to(me.world.journeys.next_cell(me), by="id")

    def setup(world):
        world.journeys = world.attach("journeys", Journeys(world.folk))

    def walk(self, actions):
        actions.walk()

    sim = scene(walk, Walking, path_of(labels), at=labels[:1], mobility=1, setup=setup)
    journeys, folk = sim.world.journeys, sim.world.folk
    journeys.add_exit(labels[3]), journeys.add_exit(labels[:2])
    stage = journeys.add_waypoint(labels[2], 0)
    journeys.start([0], journeys.add_journey(sc.journeys.JourneyDescription([stage])))
    assert journeys.stage(stage).point == labels[2]
    assert journeys.route_of(folk.get(0)).path(labels[0], by="label") == labels[:3]
    sim.run(steps=3)
    assert folk.get(0).position == labels[2]


# States from when ids followed the order of the nodes


class Idler(sc.Agent[sc.CellActions]):
    update = idle


class Towns(sc.World):
    """With `is_old`, it has the ids that version 0.1.0 gave to the nodes 2, 0, 1, 3."""

    is_old = False

    def setup(self):
        options = {"capacity": [3, 1, 2, 0], "positions": [(0, 0), (1, 0), (2, 0), (3, 3)]}
        graph = path_of(range(4) if self.is_old else [2, 0, 1, 3], **options)
        self.folk = self.add_population("folk", sc.CellActions, graph)
        self.tax = self.add_field("tax", graph)

    def populate(self):
        self.folk.add(Idler, 4, at=[0, 0, 1, 2] if self.is_old else [2, 2, 0, 1])
        self.tax.values = [20, 0, 10, 30] if self.is_old else [0, 10, 20, 30]


def test_an_old_checkpoint_keeps_agents_and_fields_on_their_nodes(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Towns, "is_old", True)
        with sc.Simulation(Towns, seed=1) as sim:
            sim.save(tmp_path / "old")
    relabelled = pytest.warns(UserWarning, match="now their labels are their ids")
    with pytest.warns(sc.ResumeWarning, match="Towns.is_old has changed"), relabelled:
        old = sc.load(tmp_path / "old", world=Towns)
    with old, sc.Simulation(Towns, seed=1) as new:
        assert old.world.folk.positions.tolist() == [2, 2, 0, 1]
        old.save(tmp_path / "new")
        with sc.load(tmp_path / "new", world=Towns) as again:
            assert old.digest() == new.digest() == again.digest()


def test_an_old_recording_is_painted_on_its_nodes(tmp_path, monkeypatch):
    registry = sc.Registry()
    registry.add_world("towns", Towns)
    for is_old in True, False:
        monkeypatch.setattr(Towns, "is_old", is_old)
        with sc.Simulation("towns", seed=1, registry=registry) as sim:
            sim.record(tmp_path / str(is_old))
        assert (IDS_ARE_LABELS in sc.open_recording(tmp_path / str(is_old)).manifest) != is_old
    replays = [Replay(tmp_path / name, registry) for name in ("True", "False")]
    np.testing.assert_equal(*(np.asarray(draw(each.paint(0), 100)) for each in replays))
    assert [each.note for each in replays] == [None, None]


# Weights


class Scales(sc.State):
    cells: float = math.nan
    others: float = math.nan


class Weighing(sc.CellActions[Scales]):
    @sc.action
    def weigh(self, me):
        me.cells = me.perceived_cells()[-1].edge_weight
        if others := me.neighbors():
            me.others = others[-1].edge_weight


class BatchWeighing(sc.CellBatchActions[Scales]):
    @sc.action
    def weigh(self, me):
        cells, others = me.perceived_cells(), me.neighbors()
        me.cells = me.edge_weight(cells.where("id", "==", cells.max("id")).nearest())
        me.others = me.edge_weight(others.where("id", "==", others.max("id")).nearest())


def weigh(self, actions):
    actions.weigh()


class Weighers(sc.BatchAgent[BatchWeighing]):
    update = weigh


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.floats(-9, 9)), max_size=12),
    st.booleans(),
    st.integers(1, 2),
)
def test_each_form_reads_the_weight_of_an_edge(scene, probes, edges, directed, hops):
    weights = [weight for *_, weight in edges]
    graph = sc.Graph(6, [edge[:2] for edge in edges], directed=directed, weights=weights)

    def expected(a, ends):
        if not ends:
            return math.nan
        ways = {(a, ends[-1])} if directed else {(a, ends[-1]), (ends[-1], a)}
        found = [weight for *way, weight in edges if tuple(way) in ways]
        return min(found, default=0 if a == ends[-1] else math.inf)

    near = [graph.around(a, hops).tolist() for a in range(6)]
    cells = [expected(a, near[a]) for a in range(6)]
    others = [expected(a, [b for b in near[a] if b != a]) for a in range(6)]
    for agent in weigh, Weighers, probes.Weigher:
        offers = Weighing, BatchWeighing, probes.Weighing
        sim = scene(agent, offers, graph, at=range(6), perception=hops, state=Scales)
        sim.step()
        np.testing.assert_equal(
            [list(sim.world.folk[n]) for n in ("cells", "others")], [cells, others]
        )


def test_a_grid_has_no_weights():
    model = probing("CellActions", "see(me.id)\nif me.id == 3: see(me.location.edge_weight)")
    agree(world_of(model, sc.Grid((3, 3))), stops=True, fails=sc.IllegalActionError)


# Missing ranges

SENSING = ["neighbors()", "perceptions()", "perceived_cells()", "location.agents()"]
MOVING = ["mobility_field()", "random_cell()", "random_cell(empty=True)", "move_to(0)"]
SPACES = [sc.Grid((4, 4), capacity=1), sc.HexGrid((4, 4)), sc.Graph.ring(16)]


@pytest.mark.parametrize("space", SPACES, ids=repr)
@pytest.mark.parametrize("call", [*SENSING, "count_equal('id', 1)", *MOVING])
def test_a_missing_range_is_named(scene, space, call):
    missing, other = ("mobility", "perception") if call in MOVING else ("perception", "mobility")

    def update(self, actions):
        getattr(eval(f"actions.{call}", {"actions": actions}), "count", lambda: None)()

    for agent in update, batch_of(update):
        with pytest.raises(sc.IllegalActionError, match=f"{missing}=1"):
            scene(agent, FORMS, space, **{other: 1}).step()


@pytest.mark.parametrize("space", SPACES, ids=repr)
@pytest.mark.parametrize("options", [{}, {"mobility": 1}, {"perception": 1}], ids=str)
def test_compiled_agents_miss_a_range_too(space, options):
    calls = [*SENSING, "count_equal('coins', 5)", *MOVING, "location.id", "destination.id"]
    model = probing("CellActions", one_each([f"me.{call}" for call in calls]))
    agree(world_of(model, space, **options), stops=True)


def test_a_population_and_a_cython_agent_miss_a_perception(scene, probes):
    sim = scene(probes.Weigher, probes.Weighing, SPACES[2], state=Scales)
    for sense in lambda: sim.world.folk.neighbors().count(), sim.step:
        with pytest.raises(sc.IllegalActionError, match="perception=1"):
            sense()


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_moving_needs_no_perception_and_an_empty_range_is_empty(scene, space):
    def wander(self, actions):
        assert actions.location.id == actions.location_id
        actions.move_to(actions.mobility_field().choice())

    def stay(self, actions):
        assert not (actions.neighbors() or actions.perceived_cells() or actions.mobility_field())

    scene(wander, FORMS, space, count=9, mobility=1).run(steps=2)
    scene(stay, FORMS, space, count=9, mobility=sc.Nothing(), perception=sc.Nothing()).step()
