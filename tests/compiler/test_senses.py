"""Every sense, filter, reduction, draw and request gives the interpreter's result, natively."""

import functools
import inspect
import itertools

import numpy as np
import pytest
from both_ways import agree, one_each, probing, world_of
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import swarmcore as sc
from swarmcore.compiler import program  # noqa: F401 (it fills the tables)
from swarmcore.compiler.core.protocols import Members
from swarmcore.compiler.engine import actions, draws, found, links, queries
from swarmcore.kernel.random import Samplers
from swarmcore.model.agents.me import Me
from swarmcore.model.agents.neighbors import Neighbor, Neighbors
from swarmcore.model.cells import translation as cells
from swarmcore.model.cells.senses import Cell, CellNeighbor, Cells, CellSenses
from swarmcore.model.continuous import translation as continuous
from swarmcore.model.continuous.senses import CarryActions, ContinuousSenses
from swarmcore.model.phase.messages import Message

ORDERS = ["together", "in_turn", "by_id"]


@pytest.mark.parametrize(
    ("cls", "tables"),
    [
        (CellSenses, [actions.ANYWHERE, cells.SENSES]),
        (ContinuousSenses, [actions.ANYWHERE, continuous.SENSES]),
        (Me, [actions.ANYWHERE, actions.REQUESTS]),
        (CarryActions, [actions.ANYWHERE, actions.REQUESTS, continuous.SENSES]),
        (Neighbor, [found.NEIGHBOR]),
        (CellNeighbor, [found.NEIGHBOR]),
        (Cell, [found.CELL]),
        (Neighbors, [queries.QUERY]),
        (Cells, [queries.CELLS]),
        (Samplers, [draws.DRAWS]),
        (Message, [links.MESSAGE]),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_every_public_name_is_compiled_with_the_same_parameters(cls, tables):
    def parameters(function, skipped):
        listed = list(inspect.signature(function).parameters.values())[skipped:]
        return [(each.name, each.kind, each.default is each.empty) for each in listed]

    table = Members(*tables).table()  # two methods of Cells take nothing, and show no signature
    for name in [name for name in dir(cls) if not name.startswith("_")]:
        handler, is_property = table[name]
        assert is_property != callable(getattr(cls, name)), name
        if not is_property and (cls, name) not in [(Cells, "choice"), (Cells, "empty")]:
            assert parameters(handler, 2) == parameters(getattr(cls, name), 1), name


# Cells

ON_CELLS = """
    here = me.location
    see((here.id, here.position, here.offset, here.distance, here.is_empty, here.has_room))
    see((actions.location_id, actions.position, me.outcome))
    for cell in actions.perceived_cells():
        see((cell.id, cell.offset, cell.dz, cell.distance, cell.grass, cell.has_room))
        see(cell.agents().ids)
    for other in me.perceptions():
        see((other.id, other.offset, other.distance, other.location.offset, other.location_id))
    field = actions.mobility_field()
    see((len(field), len(field.empty()), field.ids, here in field, field.sum("distance")))
    cell = (field.empty() if me.lit else field).choice()
    if cell is not None:
        see((cell.id, cell.offset, cell.distance, cell.is_empty))
        actions.move_to(cell if me.coins % 2 else cell.id)
    see(field[me.coins % len(field)].distance if field else None)
    see((me.destination.id, me.destination.offset))
"""
FIELDS_OF_ANY_CELL = """
    cell = me.mobility_field().choice() if me.lit else me.location
    try:
        if me.coins == 0: see(cell.grass)
        if me.coins == 1: see(len(cell.agents()))
        if me.coins == 2: me.add(cell, grass=1)
        if me.coins == 3: me.take(cell, grass=1)
        if me.coins == 4: see(me.mobility_field().sum("grass"))
        if me.coins == 5: me.spawn(at=cell)
    except Exception as error:
        see(str(error))
    me.coins = (me.coins + 1) % 8
"""


@st.composite
def cell_spaces(draw):
    """A space, and a strategy for its ranges."""
    form = draw(st.sampled_from(["square", "square", "cube", "hex", "graph"]))
    size = tuple(draw(st.integers(1, 4 if form == "cube" else 8)) for _ in range(2))
    size += (draw(st.integers(1, 3)),) * (form == "cube")
    wrap = draw(st.tuples(*[st.booleans()] * len(size)))
    size = (size[0], size[1] + size[1] % 2) if form == "hex" and wrap[1] else size
    shape = (size[0] * size[1],) if form == "graph" else size
    random = np.random.default_rng(draw(st.integers(0, 99)))
    blocked = random.random(shape) < 0.2
    blocked.flat[0] = False
    options = {
        "blocked": draw(st.sampled_from([None, None, blocked])),
        "capacity": draw(st.sampled_from([None, 1, random.integers(1, 4, shape)])),
    }
    sizes, own = st.sampled_from([0, 1, 1, 2, 3, "reach"]), st.booleans()
    ranges = [
        st.sampled_from([sc.OwnCell(), sc.Nothing()]),
        st.builds(sc.Anywhere, own=own),
    ]
    if form == "graph":
        edges = random.integers(0, shape[0], (2 * shape[0], 2))
        space = sc.Graph(shape[0], edges[edges[:, 0] != edges[:, 1]], directed=wrap[0], **options)
    else:
        space = (sc.HexGrid if form == "hex" else sc.Grid)(size, wrap=wrap, **options)
    if form in ("graph", "hex"):
        ranges += [st.builds(sc.Hops, sizes, own=own)]
    else:
        steps = st.lists(st.tuples(*[st.integers(-3, 3)] * len(size)), min_size=1, max_size=5)
        ranges += [st.builds(each, sizes, own=own) for each in (sc.Moore, sc.VonNeumann)]
        ranges += [st.builds(sc.Offsets, steps)]
    return space, st.one_of(ranges)


def cell_world(body, space, **options):
    def setup(world):
        world.grass = world.add_field("grass", space)
        world.add_field("stones", space, dtype=int, initial=2)
        world.add_field("wet", space, dtype=bool, initial=True)
        world.add_field("buried", space, visible=False)

    def populate(world):
        world.grass.values += 3 * world.grass.random.random()

    model = probing("CellActions", body)
    return world_of(model, space, setup=setup, populate=populate, **options)


@settings(max_examples=10, phases=[Phase.generate])  # explaining traces, so nothing is compiled
@given(st.data())
def test_any_range_in_any_space_of_cells(data):
    space, ranges = data.draw(cell_spaces())
    perception = data.draw(ranges)
    mobility = data.draw(st.just(perception) | ranges)
    room = int((~space.blocked).sum())
    options = {"count": min(9, (room + 1) // 2), "others": min(3, room // 4)}
    options |= {"perception": perception, "mobility": mobility}
    options |= {"order": data.draw(st.sampled_from(ORDERS))}
    agree(cell_world(ON_CELLS, space, **options))
    agree(cell_world(FIELDS_OF_ANY_CELL, space, **options), 8, stops=True)


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize(
    ("grid", "size"),
    [(sc.Grid, size) for size in [(1, 1), (2, 5), (5, 6), (7, 8), (12, 9), (6, 5, 7)]]
    + [(sc.HexGrid, size) for size in [(1, 2), (3, 4), (7, 6), (8, 12), (9, 14)]],
)
def test_the_tables_of_zones_hold_what_a_walk_finds(grid, size, wrap):
    """A population's ranges are tabulated, and that of `space.around` is not."""
    space, seen = grid(size, wrap=wrap), {}
    shapes = [sc.Hops] if grid is sc.HexGrid else [sc.Moore, sc.VonNeumann]
    ranges = [shape(n, own=own) for shape in shapes for n in range(4) for own in (False, True)]
    steps = [(1, 2, 0), (-3, 0, 1), (0, -1, 0)], [(2, 1, 1), (3, 3, 2)], [(-1, -2, -1)]
    ranges += [sc.Offsets([step[: len(size)] for step in each]) for each in steps]

    class Looker(sc.Agent[sc.CellActions]):
        def update(self, actions):
            seen[actions.location_id] = actions.perceived_cells().ids

    class Everywhere(sc.World):
        def setup(self):
            self.folk = self.add_population("folk", sc.CellActions, space, perception=each)

        def populate(self):
            self.folk.add(Looker, len(space), at=list(itertools.product(*map(range, size))))

    for each in ranges:
        with sc.Simulation(Everywhere, compile=False, registry=sc.Registry()) as sim:
            sim.step()
        assert seen == {k: space.around(k, each).tolist() for k in range(len(space))}, each


# Queries, in each kind of space

REDUCTIONS = """
    near = actions.neighbors()
    see((len(near), near.count(), bool(near), near.sum("coins", "heat", "lit", "id", "dx")))
    see((near.mean("lit", "distance"), near.min("coins", "dy"), near.max("lit", "heat", "dz")))
    see((near.where("lit").sum("lit"), near.where("coins", ">=", 2.5).within(radius=1.5).ids))
    see((near.where(column="heat", test="<", value=me.heat).ids, near.max("link_weight")))
    see(near.filter(keep=lambda other: random.chance(0.7)).shuffled().ids)
    see((len(me.neighbors(Cousin)), len(me.neighbors(kind="others", radius=1))))
    see((me.neighbors("nobody").ids, me.neighbors("nobody").min("coins")))
    for one in [near.nearest(), near.choice(), near[-1] if near else None]:
        if one is not None:
            see((one.id, one.kind, one.population, one.position, one.offset, one.lit))
            see((one.link_weight, one == near[0], one in near))
    me.heat += 0.25
"""
SPACES = {
    "grid": ("CellActions", sc.Grid((6, 5), wrap=True), {"perception": 2, "mobility": 1}),
    "graph": ("CellActions", sc.Graph.ring(12, 4), {"perception": 1, "mobility": 1}),
    "plane": ("ContinuousActions", sc.ContinuousSpace((6, 6)), {"sight": 2, "max_speed": 1}),
    "sky": (
        "ContinuousActions",
        sc.ContinuousSpace((4, 4, 4), wrap=True),
        {"sight": 2, "max_speed": 1},
    ),
}


def world_in(name, body, **options):
    base, space, limits = SPACES[name]
    return world_of(probing(base, body), space, **limits | options)


@pytest.mark.parametrize("space", ["grid", "sky"])
def test_filters_and_reductions(space):
    for order in ORDERS:
        agree(world_in(space, REDUCTIONS, order=order))


def with_large_coins(world):
    for each in world.folk, world.others:
        each["coins"] = np.array([2**53, 2**53 + 1, -(2**53) - 1, 0, -1])[each.ids % 5]


@pytest.mark.parametrize("space", ["grid", "sky"])
def test_large_integers_are_reduced_and_compared_without_a_stop(space):
    body = """
        near = me.neighbors()
        see((near.sum("coins", "id"), near.min("coins"), near.max("coins")))
        see((near.where("coins", "==", me.coins).ids, near.where("coins", "<", 2**53 + 1).ids))
        for x in [2.0**53, -(2.0**53), 2.0**63, -(2.0**63), -0.5, 0.5, math.nan, -math.inf]:
            see([len(near.where("coins", "==", x)), len(near.where("coins", "!=", x))])
            see([len(near.where("coins", "<", x)), len(near.where("coins", "<=", x))])
            see([len(near.where("coins", ">", x)), len(near.where("coins", ">=", x))])
    """

    def populate(world):
        with_large_coins(world)
        world.others["coins"] = [2**63 - 1, -(2**63), 0, 0]

    agree(world_in(space, body, populate=with_large_coins), steps=1)
    unsummed = body.replace('near.sum("coins", "id"), ', "")
    agree(world_in(space, unsummed, populate=populate), steps=1)


@pytest.mark.parametrize("has_floats", [False, True])
def test_large_integers_that_are_left_to_the_interpreter(has_floats):
    class Loose(sc.State):
        coins: float = sc.visible(0.5)

    def setup(world):
        if has_floats:
            world.add_population("loose", sc.Actions, state=Loose)

    def populate(world):
        with_large_coins(world)
        world.others["coins"] = 2**63 - 1

    lines = [f'see(near.{how}("coins"))' for how in ("sum", "mean", "min", "max")]
    lines += [f'see(near.where("{name}", "<", 2**53 + 1).ids)' for name in ("heat", "coins")]
    body = one_each([*lines, 'see(near.where("coins", "<", 2**70).ids)'], "near = me.neighbors()")
    agree(world_in("grid", body, setup=setup, populate=populate), steps=1, stops=True)


def test_fields():
    body = """
        cells = me.perceived_cells()
        see((cells.sum("grass", "stones", "wet"), cells.max("stones"), cells.mean("wet")))
        see((cells.nearest().id, cells.within(1).empty().shuffled().ids, cells[1].id in cells))
        best = cells.where("grass", "==", cells.max("grass")).choice()
        me.add(best, stones=1, buried=0.1)
        me.take(source := me.location, grass=0.5, stones=1, gain={"wins": 1})
        see((source == best, source.wet, best.agents(kind=Cousin).ids, me.outcome))
    """
    for order in ORDERS:
        agree(cell_world(body, sc.Grid((5, 5)), perception=1, order=order))


IN_THE_OPEN = """
    way = random.direction()
    see((actions.position, me.sight, actions.max_move, actions.nearest_wall()))
    near = me.neighbors()
    distance, body = actions.ray(direction=way)
    see((distance, body and (body.id, body.offset, body.distance, body.kind)))
    see((me.wall_distance(list(way)), me.can_see(offset=[1.5 * x for x in way])))
    see((actions.move(step=[0.5 * x for x in way]), me.max_move, me.move([x / 4 for x in way])))
    see([(other.id, other.offset) for other in near])
    me.heading += 1
"""
YARD = sc.ContinuousSpace((8, 8), obstacles=[sc.Circle((4, 4), 1), [(1, 1), (2, 1), (2, 3)]])


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    ("space", "options"),
    [
        (YARD, {"sight": 3, "line_of_sight": True}),
        (YARD, {"sight": "reach", "field_of_view": 2, "heading": "heading", "radius": 0.2}),
        (sc.ContinuousSpace((4, 4, 4), wrap=True), {"sight": 2, "radius": 0.2}),
    ],
)
def test_moves_walls_and_rays(space, options, order):
    model = probing("ContinuousActions", IN_THE_OPEN)
    agree(world_of(model, space, max_speed=1, order=order, **options), 5)


@pytest.mark.parametrize("use", ["me.ray((1, 0))", "me.move((6, 0))"])
def test_neighbours_outlast_a_search_for_bodies_that_moves_the_hits(use):
    body = f"""
        near = me.neighbors(radius=1)
        {use}
        see([(other.id, other.dx) for other in near])
    """
    space, model = sc.ContinuousSpace((16, 16), wrap=True), probing("ContinuousActions", body)
    agree(world_of(model, space, count=1500, sight=8, max_speed=6, radius=0.05), 1)


@pytest.mark.parametrize("order", ORDERS)
def test_carrying(order):
    body = """
        held, thing = me.carrying, me.neighbors("stones").where("carrier", "<", 0).nearest()
        see((me.outcome, held and (held.id, held.offset, held.kind, held.carrier, held.position)))
        if held is None and thing is not None:
            me.pick_up(thing=thing)
        elif held is not None and random.chance(0.5):
            me.drop() if me.lit else me.kill(held, wins=1)
        me.move(random.direction())
        see((me.anyone().population, (me.anyone("stones") or me.anyone()).population))
    """

    def setup(world):
        world.stones = world.add_objects("stones", SPACES["plane"][1])

    def populate(world):
        world.stones.create(20)

    agree(world_in("plane", body, setup=setup, populate=populate, order=order), 6)


# Draws and requests


def test_draws():
    body = """
        see((random.random(), random.uniform(), random.uniform(high=3, low=me.heat - 9)))
        see((random.normal(), random.normal(1, sd=me.coins), random.lognormal(0.5, 2)))
        see((random.exponential(), random.exponential(mean=me.coins), random.gamma(0.3, scale=2)))
        see((random.gamma(4), random.triangular(0, 1, 3), random.poisson(me.coins * 20)))
        see((random.binomial(n=me.coins * 50, p=0.3), random.chance(p=me.lit)))
        see((random.integer(-3, high=me.coins), random.integer(-(2**62) - 9, 2**62 + 9)))
        see((random.direction(), random.direction(1), random.direction(dims=5)))
        see((random.choice("abc"), random.choice(range(3, 40, 7)), random.choice((1, 2.5, None))))
        see(random.choice(sequence=[1, 2, 3, 4], weights=(0, me.coins, 0.5, 0)))
        see(random.choice(world.array, world.array))
        items = list(range(me.coins * 3))
        random.shuffle(items=items)
        see((list(items), random.sample(items, k=me.coins), random.sample(range(200), 9)))
        see((me.id, me.now, me.phase, me.kind, world.now, world.steps, len(world.folk)))
    """

    def setup(world):
        world.array = np.arange(5.0)

    agree(world_of(probing("Actions", body), setup=setup), 6)


REQUESTS = """
    other, case = me.neighbors().choice(), random.integer(0, 12)
    agent.count += 1
    see((me.outcome, world.pond["fish"], world.pond["heat"], agent.count, agent.trail))
    if case == 0:
        me.take(world.pond, coins=2, fish=1, heat=0.25)
    elif case == 1:
        me.add(world.pond, coins=True, heat=me.heat, fish=2.0)
    elif case == 2:
        me.spawn()
    elif case == 3:
        me.spawn(me.lit, coins=Mood.CROSS, heat=NUMPY[1], lit=1)
        me.spawn(inherit=())
    elif case == 4:
        me.spawn(inherit="count", memory={"trail": (me.heat, 1)})
        me.spawn(["count", "trail"], {"extra": None})
    elif case == 5 and me.lit:
        me.remove()
    elif other is None:
        pass
    elif case == 6:
        me.take(other, {"wins": 1}, coins=1, heat=-0.125)
    elif case == 7:
        me.kill(other, wins=2, secret=other.heat)
    elif case == 8:
        me.add(other, secret=0.1, wins=-1)
    else:
        far = me.find(id=random.integer(-1, 25)) if me.lit else me.anyone(kind=Cousin)
        if far is not None:
            see((far.id, far.kind, far.position, far.offset, far.distance, far.link_weight))
            me.add(far, coins=1)
"""


@pytest.mark.parametrize("space", ["grid", "plane"])
def test_requests(space):
    for order in ORDERS:
        agree(world_in(space, REQUESTS, order=order), 8)


def with_links(world):
    world.friends = world.add_links("friends")
    world.rivals = world.add_links("rivals", directed=False)


def linked(world):
    ids = np.concatenate([world.folk.ids, world.others.ids])
    world.friends.add(ids, np.roll(ids, 1), weight=0.5)
    world.rivals.add(ids, np.roll(ids, 3))


LINKS = """
    out = actions.out_neighbors()
    see((out.ids, out.sum("link_weight", "coins", "dx"), out.within(9).ids, out.min("distance")))
    see((me.in_neighbors("friends").ids, me.in_neighbors(layer=world.rivals, kind=Cousin).ids))
    see(me.out_neighbors(None, "others").where("link_weight", ">", 0.5).ids)
    if friend := out.choice():
        see((friend.link_weight, friend.offset, friend.position, out.nearest().id))
        further = me.neighbors_of(friend, inward=me.lit).choice()
        if further is not None:
            me.link(further, "friends" if me.coins % 2 else world.rivals, me.heat, me.lit)
            me.unlink(other=friend, layer="friends", inward=me.coins > 3)
"""


@pytest.mark.parametrize("space", ["graph", "sky", None])
def test_links(space):
    for order in ORDERS:
        options = {"setup": with_links, "populate": linked, "order": order}
        if space is None:
            agree(world_of(probing("LinkActions", LINKS), **options), 4)
        else:
            agree(world_in(space, LINKS, **options), 4)


def test_strangers_from_other_spaces():
    body = """
        other = me.anyone()
        see((other.population, other.position, other.offset, other.coins, me.in_neighbors().ids))
        me.link(other, "friends", inward=True)
        me.add(other, coins=1)
    """
    model = probing("LinkActions", body)

    def setup(world):
        with_links(world)
        for name, (_, space, limits) in SPACES.items():
            world.add_population(name, model.Probing, space, **limits)

    def populate(world):
        for name in SPACES:
            world.populations[name].add(model.Cousin, 3)

    agree(world_of(model, setup=setup, populate=populate, order="together"), stops=True)


MESSAGES = """
    for message in actions.messages():
        see((message.sender, message.body))
    friend = me.out_neighbors().choice()
    actions.send(me.heat, to=friend)
    actions.send(body=me.coins, layer="rivals")
    actions.send((me.lit, "a", None, (1.5, Mood.CROSS)), friend.id)
    me.send(random.choice(["yes", None, True, Mood.CALM, math.inf]))
    me.send(Pair(me.coins, me.heat), friend)
"""


@pytest.mark.parametrize("space", ["grid", "plane"])
def test_messages(space):
    for order, delay, loss in zip(ORDERS, [0, 1.5, 0], [0.3, 0, 0], strict=True):
        options = {"message_range": 1, "message_delay": delay, "message_loss": loss}
        agree(world_in(space, MESSAGES, setup=with_links, populate=linked, order=order, **options))


@pytest.mark.parametrize(
    "body", ["[me.id, [me.heat]]", "{'a': me.id}", "[row, row]", "(row, row)", "world.plain"]
)
def test_bodies_and_memories_that_can_change_are_copied(body):
    lines = f"""
        row = [me.coins]
        me.send({body})
        me.spawn(memory={{"extra": {body}}})
        row.append(1)
        world.plain.append(1)
    """

    def setup(world):
        with_links(world)
        world.plain = [1, 2]

    turns = agree(
        world_of(probing("LinkActions", lines), setup=setup, populate=linked), 2, stops=True
    )
    assert turns.replayed < 4  # a turn that has made objects cannot start again with more room


def test_each_reader_gets_its_own_copy_of_a_body():
    lines = """
        for message in me.messages():
            message.body["route"].append(me.id)
            see((message.sender, len(message.body["route"]), message.body["price"]))
        see([len(message.body["route"]) for message in me.messages()])
        me.send({"route": [me.id], "price": me.heat})
    """
    world = world_of(probing("LinkActions", lines), setup=with_links, populate=linked)
    assert agree(world, stops=True).replayed < 4


def test_self_timed_agents():
    body = """
        see((me.now, me.phase, me.max_move, len(me.neighbors())))
        me.move((me.max_move, 0))
        actions.sleep(random.choice([0.5, 1, 1.5]))
        me.sleep(delay=math.inf if random.chance(0.05) else me.lit)
        if random.chance(0.1):
            me.spawn(inherit=True)
    """
    agree(world_in("plane", body, self_timed=True), drive=lambda sim: sim.run(until=6))


# Arguments that are wrong, or nearly so

ODD = ["True", "-1", "0.5", "math.nan", "None", "2**62 + 1"]
DRAWS = [
    "uniform(0, {})", "normal({}, 1)", "normal(0, {})", "lognormal({})", "exponential({})",
    "gamma({})", "gamma(1, {})", "triangular(0, {}, 2)", "poisson({})", "binomial({}, 0.5)",
    "binomial(3, {})", "chance({})", "integer({}, 3)", "direction({})", "choice({})",
    "choice((1, 2), (0, {}))", "sample((1, 2), {})", "shuffle({})",
]  # fmt: skip
ANYWHERE = [
    "me.coins = {}", "me.heat = {}", "me.lit = {}", "me.add(other, coins={})",
    "me.add(other, heat={})", "me.add(other, lit={})", "me.take(other, coins={})",
    "me.take(other, lit={})", "me.take(world.pond, gain={})", "me.kill(other, lit={})",
    "me.kill({})", "me.spawn(heat={})", "me.spawn(at={})", "me.spawn(memory={})", "me.sleep({})",
    "see(me.find({}) is None)", "see(me.anyone({}) is None)", "me.send(1, {})", "me.send({})",
    "me.send(1, None, {})", "me.link(other, 'rivals', {})", "me.link(other, 'friends', 1, {})",
    "see(len(me.neighbors({})))", "see(len(me.neighbors(None, {})))", "see(near[{}].id)",
    "see(near.within({}).ids)", "see(near.where('coins', '>', {}).ids)", "see(near.sum({}))",
    "see(near.where('coins', {}).ids)", "see(world.pond[{}])", "world.log({}, a=1)",
]  # fmt: skip
MISTAKES = [
    "see(other.secret)", "see(near.sum('secret'))", "see(other.nothing)", "me.nothing = 1",
    "me.id = 3", "actions.coins = 1", "see(actions.coins)", "see(actions.world)", "other.coins = 1",
    "me.kill(other); me.take(other, coins=1)", "me.take(me.find(me.id), coins=1)",
    "me.kill(world.pond)", "me.take(other, coins=1, gain={'coins': 1})", "me.add(other, id=1)",
    "me.add(other, x=1)", "me.add(target=other)", "me.link(other)", "me.link(other, 'nope')",
    "me.link(world.pond, 'friends')", "me.drop()", "me.pick_up(other)", "see(me.carrying)",
    "me.move((9, 9))", "me.move((0,))", "me.move((math.nan, 0))", "see(me.ray((0, 0)))",
    "me.move_to(other)", "see(other.location.id)", "see(other.location_id)", "see(other.x)",
    "see(me.location.link_weight)", "see(len(near.empty()))", "me.neighbors(1, 2, 3)",
    "see(me.position[2])", "see(me.x)", "see(near[:1])", "actions.remove()", "me.send(other)",
    "see(me.sight)", "me.take(me.location, nothing=1)", "see(random.choice({1: 2}))",
    "see(me.neighbors(int).ids)", "see(me.location.kind)", "see(near.sum('location_id'))",
]  # fmt: skip
FIRST = "near = me.neighbors()\nother = near.choice() or me.anyone()"


def odd_world(space, lines):
    options = {"setup": with_links, "populate": linked, "message_range": 1}
    body = one_each(lines, FIRST)
    return world_in(space, body, count=len(lines) + 1, others=0, **options)


@pytest.mark.parametrize("value", ODD)
def test_odd_arguments(value):
    lines = [*ANYWHERE, "me.move_to({})", *[f"see(random.{each})" for each in DRAWS]]
    agree(odd_world("grid", [line.format(value) for line in lines]), 1, stops=True)


@pytest.mark.parametrize("space", ["grid", "plane"])
def test_mistakes(space):
    agree(odd_world(space, MISTAKES), 2, stops=True)


def test_a_worlds_own_member_is_not_taken_for_the_engines():
    model = probing("Actions", "see(me.id if me.lit else actions.remove())")

    def remove(self):
        return "mine"

    model.Probing.remove = functools.lru_cache(0)(remove)
    agree(world_of(model), stops=True)
