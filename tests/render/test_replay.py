import json

import numpy as np
import pytest

import swarmcore as sc
from swarmcore.canvas import Image, Markers
from swarmcore.render.drawing import draw
from swarmcore.render.replay import Replay


def record(world, path, columns=None, **model):
    """Returns the live picture of each frame."""
    with sc.Simulation(world, seed=1, **model) as sim:
        sim.record(path, every=2, columns=columns)
        pictures = [draw(sim.paint(), 200)]
        sim.subscribe(lambda sim: pictures.append(draw(sim.paint(), 200)), 2)
        sim.run(steps=4)
    return pictures


def shown(canvas):
    layers = [each for each in canvas.layers if isinstance(each, Markers) and each.ids is not None]
    return sum(len(each.ids) for each in layers)


@pytest.mark.parametrize("world", ["flock", "schelling", "wolfsheep", "wander", "crowd", "virus"])
def test_frames_look_as_they_did_live_in_any_order(world, tmp_path):
    live, replay = record(world, tmp_path / "run"), Replay(tmp_path / "run")
    assert (replay.name, replay.steps.tolist()) == (world, [0, 2, 4])
    assert all(len(values) == 3 for values in replay.metrics.values())
    for k in (2, 0, 1):
        # Agents that overlap may be stacked in another order.
        assert (np.asarray(draw(replay.paint(k), 200)) != np.asarray(live[k])).mean() < 0.005
        assert replay.note is None


def test_an_agent_is_inspected_in_plain_values(tmp_path):
    with sc.Simulation("flock", seed=1) as sim:
        sim.record(tmp_path / "run")
        sim.run(steps=2)
        expected = {name: values.item(7) for name, values in sim.table().items()}
    replay = Replay(tmp_path / "run")
    assert json.loads(json.dumps(replay.inspect(2, 7))) == {"population": "birds", **expected}
    assert replay.inspect(2, 10**30) is replay.inspect(2, -1) is None
    with pytest.raises(sc.InputError, match="from 0 to 2"):
        replay.paint(3)


def test_what_was_not_recorded_is_not_painted(tmp_path):
    record("wolfsheep", tmp_path / "run", ["x", "y"])
    replay = Replay(tmp_path / "run")
    canvas = replay.paint(1)
    assert shown(canvas) == replay.metrics["sheep"][1] + replay.metrics["wolves"][1]
    assert not any(isinstance(layer, Image) for layer in canvas.layers)


def test_a_picture_that_needs_a_missing_column_gives_way_to_the_default(tmp_path):
    record("schelling", tmp_path / "run", ["location_id", "kind"])
    replay = Replay(tmp_path / "run")
    assert shown(replay.paint(1))
    assert "more than was recorded" in replay.note


@pytest.mark.parametrize(("columns", "count"), [(None, 9), (["vx"], 9), (["metrics"], 0)])
@pytest.mark.parametrize("installed", [True, False])
def test_there_is_a_picture_whatever_is_missing(columns, count, installed, tmp_path):
    record("flock", tmp_path / "run", columns, agents={"bird": 9})
    replay = Replay(tmp_path / "run", None if installed else sc.Registry())
    assert shown(replay.paint(2)) == count
    assert replay.paint(0).bounds == replay.paint(1).bounds
    assert installed or "plain markers" in replay.note


def test_a_parameter_in_a_recording_never_names_a_file(tmp_path):
    record("crowd", tmp_path / "run")
    path = tmp_path / "run" / "manifest.json"
    manifest = json.loads(path.read_text())
    (tmp_path / "plan.wkt").write_text(manifest["params"]["plan"])
    plan, manifest["params"]["plan"] = manifest["params"]["plan"], str(tmp_path / "plan.wkt")
    tree = [
        manifest["params"]["plan"] if v == plan else v for v in json.loads(manifest["exact_params"])
    ]
    for exact in json.dumps(tree), None:
        path.write_text(json.dumps(manifest | {"exact_params": exact}))
        assert "cannot be set up" in Replay(tmp_path / "run").note
