"""JuPedSim's movement models follow their equations, keep out of walls, and are reproducible."""

import math
from itertools import pairwise
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pytest
import shapely
from shapely import box

import swarmcore as sc
import swarmcore_crowd
from swarmcore_crowd import Person

DT = 0.01
MODELS = ["cfsm-v2", "cfsm-v3", "avm", "sfm", "gcfm", "warp-driver"]
TWO_ROOMS = box(0, 0, 12, 8) - box(7, 0, 7.2, 3.5) - box(7, 4.5, 7.2, 8)


def crowd(people, plan=TWO_ROOMS, threads=1, dt=DT):
    _, bottom, right, top = plan.bounds
    stages = {"out": {"kind": "exit", "area": box(right - 0.5, bottom, right, top)}}
    params = {"plan": plan, "dt": dt, "stages": stages, "people": people}
    return sc.Simulation("crowd", seed=1, params=params, threads=threads)


# The equations, one person and one neighbour at a time. Points and vectors are complex numbers.


def dot(a, b):
    return (a.conjugate() * b).real


def cross(a, b):
    return (a.conjugate() * b).imag


def unit(a):
    return a / abs(a)


def gap_along(me, others, way):
    return min(
        (
            other.gap
            for other in others
            if dot(way, other.offset) >= 0
            and abs(cross(way, other.offset)) <= me.radius + other.radius
        ),
        default=math.inf,
    )


def into_gap(me, others, way):
    return way * np.clip(gap_along(me, others, way) / me.time_gap, 0, me.desired_speed)


def off_walls(me, walls):
    return me.wall_repulsion * sum(
        math.exp((me.radius - wall.distance) / me.wall_repulsion_range) * wall.normal
        for wall in walls
    )


def cfsm(me, others, walls):
    push = sum(math.exp(-other.gap / me.repulsion_range) * other.to for other in others)
    return into_gap(me, others, unit(me.wish - me.repulsion * push + off_walls(me, walls)))


def cfsm_v3(me, others, walls):
    way, weight, side = unit(me.wish + off_walls(me, walls)), 0, 0
    for other in others:
        x, y = dot(way, other.offset), cross(way, other.offset)
        its = math.exp(-(x / me.range_ahead + abs(y) / me.range_aside) / me.repulsion_range)
        if x > 0 and its > weight:
            weight, side = its, y
    wanted = min(me.repulsion, me.max_swerve) * math.tanh(-weight * side / (abs(side) + 0.05))
    way *= np.exp(1j * (me.swerve + DT / 0.3 * (wanted - me.swerve)))
    gap = 0.85 * gap_along(me, others, way) + 0.15 * gap_along(me, others, me.wish)
    return way * np.clip((gap - me.buffer) / me.time_gap, -0.01, me.desired_speed)


def avm(me, others, walls):
    way = me.wish
    for other in others:
        if dot(me.wish, other.to) >= 0 or dot(me.heading, other.to) >= 0:
            gap = other.gap - me.anticipation_time * dot(me.velocity - other.velocity, other.to)
            push = me.repulsion * (1 + (1 - dot(me.wish, other.heading)) / 2)
            push *= math.exp(-max(gap, 0) / me.repulsion_range)
            side = cross(me.wish, other.offset + other.anticipation_time * other.velocity)
            way -= (me.coin if abs(side) < 0.001 else np.sign(side)) * 1j * me.wish * push
    way = unit(way)
    if dot(me.wish, way) * dot(me.wish, me.heading) >= 0:
        way = unit(me.heading + (way - me.heading) * DT / me.reaction_time)
    wall = min(walls, key=lambda wall: wall.distance - 1e-9 * wall.is_passed)
    least, tangent = me.radius + me.wall_buffer, 1j * wall.normal

    def slide(line):
        along = dot(way, line) * line
        if wall.distance < least:
            return unit(along + me.pushout * wall.normal)
        if wall.distance < 2 * least and dot(way, wall.normal) < 0:
            return unit(along + (way - along) * (wall.distance - least) / least)
        return way

    leads_on = dot(slide(wall.line), tangent) * dot(me.wish, tangent) > 0
    return into_gap(me, others, slide(wall.line if leads_on else tangent))


def accelerated(me, wish, force):
    drive = (me.desired_speed * wish - me.velocity) / me.reaction_time
    velocity = me.velocity + (drive + force / me.mass) * DT
    return velocity * min(1, me.top_speed / abs(velocity))


def sfm(me, others, walls):
    def force(strength, overlap, normal, slip):
        pressed, along = max(overlap, 0), 1j * normal
        push = strength * math.exp(overlap / me.repulsion_range) + me.stiffness * pressed
        return push * normal + me.friction * pressed * dot(slip, along) * along

    total = sum(force(me.repulsion, -o.gap, -o.to, o.velocity - me.velocity) for o in others)
    for wall in walls:
        total += force(me.wall_repulsion, me.radius - wall.distance, wall.normal, -me.velocity)
    return accelerated(me, me.wish, total)


def border(body, to):
    speed, bearing = abs(body.velocity), to / body.heading
    a = body.rest_half_length + body.stretch * speed
    b = body.rest_half_width - (body.rest_half_width - body.radius) * speed / body.desired_speed
    return complex(a * bearing.real, b * bearing.imag) * body.heading


def hermite(x, x0, x1, y0, y1, slope0, slope1):
    t, span = (x - x0) / (x1 - x0), x1 - x0
    return (
        (2 * t**3 - 3 * t**2 + 1) * y0
        + (t**3 - 2 * t**2 + t) * span * slope0
        + (3 * t**2 - 2 * t**3) * y1
        + (t**3 - t**2) * span * slope1
    )


def centrifugal(gap, reach, fade, most):
    near, far = 0.5 + fade, reach - fade
    if gap >= reach:
        return 0
    if gap > far:
        return hermite(gap, far, reach, 1 / far, 0, -1 / far**2, 0)
    if gap > near:
        return 1 / gap
    if gap > 0.5 - fade:
        return hermite(gap, 0.5 - fade, near, most / near, 1 / near, 0, -1 / near**2)
    return most / near


def gcfm(me, others, walls):
    total, way = 0, unit(me.velocity)
    for other in others:
        gap = abs(other.offset + border(other, -other.to) - border(me, other.to))
        gap = 0 if me.age < 2 and other.gap < 0 else gap
        closing = max(dot(me.velocity - other.velocity, other.to), 0)
        scale = me.mass * max(dot(way, other.to), 0)
        scale *= (me.repulsion * me.desired_speed + closing) ** 2
        total -= scale * centrifugal(gap, me.repulsion_range, me.fade, me.max_repulsion) * other.to
    for wall in walls:
        closing, extent = -dot(me.velocity, wall.normal), abs(border(me, wall.normal))
        gap = wall.distance - extent
        if not wall.faces or closing <= 0 or gap >= me.wall_repulsion_range:
            continue
        push = -dot(way, wall.normal) * (me.wall_repulsion * me.desired_speed + closing) ** 2
        push *= centrifugal(gap, me.wall_repulsion_range, me.wall_fade, me.max_wall_repulsion)
        total += wall.normal * (
            me.max_wall_repulsion if gap <= 0.5 - me.wall_fade + extent else push
        )
    drive = complex(me.drive_x, me.drive_y)
    return accelerated(me, drive + (me.wish - drive) * (1 - math.exp(-me.age / 0.5)), total)


def snapshot(people):
    names = [name for base in Person.__mro__ for name in vars(base).get("__annotations__", ())]
    rows = zip(*(people[name].tolist() for name in names), strict=True)
    everybody = [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in rows]
    for one, (x, y) in zip(everybody, people.positions, strict=True):
        one.at, one.velocity = complex(x, y), complex(one.vx, one.vy)
        one.heading, one.wish = (
            complex(one.heading_x, one.heading_y),
            complex(one.wish_x, one.wish_y),
        )
    return everybody


def others_seen(me, everybody, plan, reach):
    for other in everybody:
        offset = other.at - me.at
        line = shapely.LineString([(me.at.real, me.at.imag), (other.at.real, other.at.imag)])
        if 0 < abs(offset) <= reach and plan.covers(line):
            gap = abs(offset) - me.radius - other.radius
            yield SimpleNamespace(**vars(other), offset=offset, to=unit(offset), gap=gap)


def walls_seen(me, plan):
    for ring in shapely.get_rings(shapely.orient_polygons(plan)):
        for a, b in pairwise(complex(*point) for point in ring.coords):
            share = dot(b - a, me.at - a) / abs(b - a) ** 2
            offset = me.at - a - np.clip(share, 0, 1) * (b - a)
            faces = 0 < share < 1 and abs(b - a) >= 0.1
            yield SimpleNamespace(
                distance=abs(offset),
                normal=unit(offset),
                faces=faces,
                line=unit(b - a),
                is_passed=share > 1,
            )


@pytest.mark.parametrize(
    ("model", "equations", "reach", "varied"),
    [
        ("cfsm-v2", cfsm, 3, {"repulsion": (4, 9), "wall_repulsion_range": (0.02, 0.1)}),
        ("cfsm-v3", cfsm_v3, 3, {"buffer": (0, 0.3), "range_aside": (4, 9), "max_swerve": (1, 2)}),
        ("avm", avm, 3, {"anticipation_time": (0.5, 1.5), "wall_buffer": (0.1, 0.3)}),
        ("sfm", sfm, 2.5, {"mass": (60, 100), "wall_repulsion": (100, 2000)}),
        ("gcfm", gcfm, 4, {"mass": (1, 2), "stretch": (0.3, 1.2), "wall_fade": (0.05, 0.3)}),
    ],
)
def test_a_step_follows_the_equations(model, equations, reach, varied):
    plan = TWO_ROOMS - box(3, 3, 3.05, 5)
    varied = varied | {"radius": (0.17, 0.26), "desired_speed": (0.8, 1.6)}
    group = {name: {"uniform": bounds} for name, bounds in varied.items()}
    with crowd([{"agent": model, "count": 40, "area": box(0, 0, 7, 8)} | group], plan) as sim:
        for steps in 2, 10, 60, 150:
            sim.run(steps=steps)
            before = snapshot(sim.world.people)
            sim.step()
            for me, after in zip(before, snapshot(sim.world.people), strict=True):
                me.wish = after.wish
                if equations is gcfm and abs(me.velocity) < 0.001:
                    continue
                others = list(others_seen(me, before, plan, reach))
                walls, errors = list(walls_seen(me, plan)), []
                for coin in -1, 1:
                    me.coin = coin
                    errors.append(abs((after.at - me.at) / DT - equations(me, others, walls)))
                assert min(errors) < 1e-4


@pytest.mark.parametrize(
    ("model", "dt"),
    [(model, dt) for model in MODELS for dt in sorted({DT, swarmcore_crowd.MODELS[model].max_dt})],
)
def test_nobody_who_rushes_a_door_enters_a_wall(model, dt):
    group = {"agent": model, "count": 60, "area": box(0, 0, 7, 8), "desired_speed": 3}
    with crowd([group], dt=dt) as sim:
        people = sim.world.people
        while sim.now < 8 and len(people):
            before = dict(zip(people.ids.tolist(), people.positions.tolist(), strict=True))
            sim.step()
            starts = np.reshape([before[id] for id in people.ids.tolist()], (-1, 2))
            ways = np.stack([starts, people.positions], axis=1)
            assert np.isfinite(ways).all()
            assert shapely.contains_xy(TWO_ROOMS, people.positions).all()
            assert not shapely.crosses(shapely.linestrings(ways), TWO_ROOMS).any()
        assert sim.metrics()["exited"] > 0


@pytest.mark.parametrize("model", MODELS)
def test_people_on_one_spot_stay_finite(model):
    with crowd([], plan := box(0, 0, 12, 8)) as sim:
        spots = [(2, 2), (2, 2), (2.01, 2), (0.001, 0.001)]
        sim.world.add_people(spots, agent=model, radius=2, repulsion_range=0.001)
        sim.run(steps=20)
        assert shapely.contains_xy(plan, sim.world.people.positions).all()


def test_a_coin_takes_avm_round_one_who_stands_exactly_in_line():
    with crowd([], box(0, 0, 12, 8)) as sim:
        sim.world.add_people([(3, 4)], agent="avm")
        sim.world.add_people([(6, 4)], agent="avm", desired_speed=0)
        sim.run(until=15)
        assert sim.metrics()["exited"] == 1


def test_a_wall_slows_one_who_rubs_along_it():
    with crowd([]) as sim:
        sim.world.add_people([(2, 0.29)], agent="sfm", vx=0.8)
        sim.step()
        assert 0.5 < sim.world.people["vx"][0] < 0.6


@pytest.mark.parametrize(("top_speed", "allowed"), [(0, 0.8), (2, 2)])
def test_the_world_holds_forces_to_the_top_speed(top_speed, allowed):
    with crowd([]) as sim:
        sim.world.add_people([(2, 4), (2.3, 4)], agent="sfm", top_speed=top_speed)
        sim.step()
        people = sim.world.people
        assert np.hypot(people["vx"].copy(), people["vy"].copy()) == pytest.approx(allowed)


@pytest.mark.parametrize(
    "models", [*([model] for model in MODELS), ["walker", *MODELS]], ids="+".join
)
def test_threads_storage_and_resuming_change_nothing(models, tmp_path):
    plan = box(0, 0, 70, 70) - box(30, 5, 31, 60)
    # In rows that head straight for the exit, so that `avm` picks sides at random.
    spots = [(x + 0.5, y + 0.5) for x in range(69) for y in range(70) if x != 30]
    groups = [{"agent": m, "positions": spots[k :: len(models)]} for k, m in enumerate(models)]
    with crowd(groups, plan) as sim:
        sim.run(steps=10)
        whole = sim.digest()
    with crowd(groups, plan, threads=3) as sim:
        sim.world.people.shuffle_storage(1)
        sim.run(steps=5)
        sim.save(tmp_path / "run.ckpt")
        sim.run(steps=5)
        assert sim.digest() == whole
    with sc.load(tmp_path / "run.ckpt") as sim:
        sim.run(steps=5)
        assert sim.digest() == whole


@pytest.mark.parametrize("model", ["walker", "cfsm", *MODELS[:-1]])
def test_a_checkpoint_from_before_the_models_folder_opens(model, tmp_path):
    with crowd([{"agent": model, "count": 3}]) as sim:
        sim.step()
        sim.save(tmp_path / "new.ckpt")
        digest = sim.digest()
    with ZipFile(tmp_path / "new.ckpt") as new, ZipFile(tmp_path / "old.ckpt", "w") as old:
        for name in new.namelist():
            old.writestr(name, new.read(name).replace(b"_crowd.models.", b"_crowd."))
    with sc.load(tmp_path / "old.ckpt") as sim:
        assert sim.digest() == digest
