"""Bodies, rays, fields of view, objects and radios."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree

import swarmcore as sc

WALL = [(4, 1), (4.05, 1), (4.05, 6), (4, 6)]
YARD = sc.ContinuousSpace((8, 8), obstacles=[WALL])
TORUS = sc.ContinuousSpace((8, 8), wrap=True)
CYLINDER = sc.ContinuousSpace((8, 8), wrap=(True, False))


class Pose(sc.State):
    angle: float = 0.0


class Free(sc.ContinuousActions[Pose]):
    @sc.action
    def do(self, me, deed):
        return deed(me)


def rush(self, actions):
    """Mostly towards the middle, so that bodies press on each other and on the wall."""
    way = np.subtract((4.2, 4), actions.position) + 2 * np.array(actions.random.direction())
    actions.move(way / np.linalg.norm(way) * actions.max_move * actions.random.random())
    if actions.phase == "wake":
        actions.sleep(actions.random.integer(1, 3))


@settings(max_examples=15)
@given(
    st.integers(0, 999),
    st.sampled_from([YARD, TORUS, CYLINDER]),
    st.sampled_from([{}, {"order": "in_turn"}, {"self_timed": True}]),
    st.sampled_from([0.05, 0.5, 3]),
)
def test_bodies_never_overlap_each_other_or_a_wall(scene, seed, space, timing, speed):
    sim = scene(rush, Free, space, count=60, seed=seed, radius=0.3, max_speed=speed, **timing)
    walls = shapely.box(0, 0, 8, 8).exterior | shapely.Polygon(WALL)
    start = sim.world.folk.positions
    for time in range(1, 25):
        sim.run(until=time)
        points = sim.world.folk.positions
        tree = cKDTree(points, boxsize=np.where(space.wrap_by_axis, 8, 100))
        assert space.wrap is True or abs(points[:, 1] - 4).max() <= 3.7 + 1e-9
        assert tree.query(points, 2)[0][:, 1].min() >= 0.6 * (1 - 1e-9)
        assert space.wrap or shapely.distance(walls, shapely.points(points)).min() >= 0.3 - 1e-9
    assert np.linalg.norm(points - start, axis=1).mean() > 0.2


def test_a_body_stops_at_another_and_slides_along_a_wall(scene):
    sim = scene(
        lambda self, actions: actions.id or actions.move((2, 0)), Free, YARD,
        at=[(1, 0.5), (3, 0.5)], radius=0.5, max_speed=2, order="by_id",
    )  # fmt: skip
    sim.step()
    assert sim.world.folk.positions[0] == pytest.approx((2, 0.5))


def test_bodies_are_never_placed_in_each_other(scene):
    folk = scene(rush, Free, YARD, at=[(1, 1), (2, 1)], radius=0.5).world.folk
    folk.place([0, 1], [(2, 1), (1, 1)])
    for place in lambda at: folk.add("Scripted", at=at), lambda at: folk.place(0, at):
        for at in (1.2, 1.2), (3.8, 3), (0.2, 4):
            with pytest.raises(sc.InputError, match="would overlap"):
                place(at)
    with pytest.raises(sc.InputError, match=r"only \d+ more bodies"):
        folk.add("Scripted", 100)
    with pytest.raises(sc.IllegalActionError, match="overlap its parent"):
        folk.spawn([True, False])
    assert len(folk) == 2


def test_rays_equal_shapely(scene):
    found = []

    def update(self, actions):
        way = actions.random.direction()
        distance, other = actions.ray(way)
        found.append((actions.id, way, distance, other and other.id))

    sim = scene(update, Free, YARD, count=40, radius=0.25, sight=3)
    sim.run(steps=5)
    points = sim.world.folk.positions
    discs = shapely.buffer(shapely.points(points), 0.25, quad_segs=256)
    things = [*discs, shapely.box(0, 0, 8, 8).exterior, shapely.Polygon(WALL)]
    for id, way, distance, other in found:
        start = shapely.Point(points[id])
        beam = shapely.LineString([points[id], points[id] + 3 * np.array(way)])
        lengths = np.nan_to_num(shapely.distance(start, shapely.intersection(beam, things)), nan=3)
        lengths[id] = 3
        assert distance == pytest.approx(lengths.min(), abs=1e-3)
        assert other == (lengths.argmin() if lengths[:40].min() == lengths.min() < 3 else None)
    assert len({other is None for *_, other in found}) == 2


def test_a_field_of_view_hides_neighbours_but_not_messages(scene):
    seen, heard = {}, {}

    def update(self, actions):
        seen[actions.id], heard[actions.id] = actions.neighbors().ids, len(actions.messages())
        actions.send("here")

    scene(
        update, Free, TORUS, at=[(4, 4), (5, 4.9), (3, 4)], columns={"angle": [0, math.pi / 2, 0]},
        sight=3, message_range=3, field_of_view=math.pi / 2, heading="angle",
    ).run(steps=2)  # fmt: skip
    assert {id: sorted(ids) for id, ids in seen.items()} == {0: [1], 1: [], 2: [0, 1]}
    assert heard == {0: 2, 1: 2, 2: 2}


def test_messages_are_lost_at_their_rate_and_come_after_their_delay(scene):
    def make(seed):
        def update(self, actions):
            self.ages = getattr(self, "ages", []) + [
                actions.now - m.body for m in actions.messages()
            ]
            actions.send(actions.now)

        options = {"message_range": 20, "message_loss": 0.3, "message_delay": 2.5}
        return scene(update, Free, TORUS, count=20, seed=seed, **options)

    sim, twin = make(1), make(2)
    sim.run(steps=5)
    twin.restore(sim.state())
    for each in sim, twin:
        each.run(steps=28)
    ages = [age for member in sim.world.folk for age in member.agent.ages]
    assert set(ages) == {3} and sim.digest() == twin.digest()
    assert len(ages) / (30 * 20 * 19) == pytest.approx(0.7, abs=0.015)


def add_crumbs(world):
    world.crumbs = world.add_objects("crumbs", TORUS)


def porter(me):
    me.move(me.random.direction())
    chance = me.random.random()
    if me.carrying is None:
        if crumb := me.neighbors("crumbs").where("carrier", "<", 0).choice():
            me.pick_up(crumb)
    elif chance < 0.3:
        me.drop()
    elif chance < 0.35:
        me.kill(me.carrying)
    if chance > 0.98:
        me.remove()


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_an_object_has_one_carrier_and_goes_where_that_goes(scene, order):
    def make():
        return scene(
            lambda self, actions: actions.do(porter), Free, TORUS,
            count=30, sight=3, max_speed=1, setup=add_crumbs, order=order,
        )  # fmt: skip

    sim, twin = make(), make()
    folk, crumbs = sim.world.folk, sim.world.crumbs
    crumbs.create(25)
    carried = 0
    for _ in range(20):
        sim.step()
        carriers = crumbs["carrier"].copy()
        held = carriers >= 0
        assert len(set(carriers[held])) == held.sum()
        assert (crumbs.positions[held] == folk.positions[folk.index(carriers[held])]).all()
        carried += held.sum()
    assert carried > 100 and 0 < len(crumbs) < 25 and len(folk) < 30
    twin.restore(sim.state())
    twin.world.crumbs.shuffle_storage()
    for each in sim, twin:
        each.run(steps=5)
    assert sim.digest() == twin.digest()


@pytest.mark.parametrize(
    ("deed", "words"),
    [
        (lambda me: me.drop(), "nothing to drop"),
        (lambda me: me.pick_up(me.neighbors("folk")[0]), "only an object"),
        (lambda me: me.pick_up(me.neighbors("crumbs")[0]), "carried by agent|carries an object"),
    ],
)
def test_bad_handling_is_illegal(scene, deed, words):
    sim = scene(lambda s, a: a.do(deed), Free, TORUS, count=2, sight=9, setup=add_crumbs)
    sim.world.crumbs.create(1)
    with pytest.raises(sc.IllegalActionError, match=words):
        sim.run(steps=2)
