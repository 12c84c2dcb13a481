import io
import json
import signal
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageSequence

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.render import frame_spool


class Bar(sc.World):
    """A red bar as long as the time, which ends at 10."""

    default_steps = 10

    def step(self):
        pass

    def paint(self, canvas):
        canvas.view((0, 0, 10, 10))
        if self.now:
            canvas.polygons([(0, 0), (self.now, 0), (self.now, 10), (0, 10)], "#ff0000")


class Early(Bar):
    dt, default_steps = 0.01, 10**6

    def step(self):
        if self.steps == 1000:
            self.finish()


class Events(sc.World):
    dt, paint = None, Bar.paint

    def setup(self):
        self.every(0.1, self.metrics, end=10)


class Broken(Bar):
    def step(self):
        raise ZeroDivisionError


def time_in(image):
    row = np.asarray(image.convert("RGB"), int)[image.height * 2 // 3]
    return ((row[:, 0] > 200) & (row[:, 1] < 120)).sum() / 10  # of a picture 114 wide


def times_in(path):
    with Image.open(path) as gif:
        return [time_in(frame) for frame in ImageSequence.Iterator(gif)]


def test_a_png_has_the_last_state(tmp_path):
    result = sc.render_to(Bar, tmp_path / "new" / "a.PNG", steps=4, size=114)
    assert times_in(result["out"]) == [4]
    assert (result["frames"], result["time"], result["size"]) == (1, 4, [114, 136])


@pytest.mark.parametrize("large", [0, frame_spool.LARGE])
@pytest.mark.parametrize("pace", [{"every": 4}, {"interval": 4}])
def test_a_gif_has_the_first_state_the_last_and_those_between(pace, large, tmp_path, monkeypatch):
    monkeypatch.setattr(frame_spool, "LARGE", large)
    sc.render_to(Bar, tmp_path / "a.gif", size=114, fps=10, **pace)
    assert times_in(tmp_path / "a.gif") == [0, 4, 8, 10]
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.info["duration"], gif.info["loop"]) == (100, 0)
    assert [path.name for path in tmp_path.iterdir()] == ["a.gif"]


def test_an_mp4_has_every_frame(tmp_path):
    av = pytest.importorskip("av")
    sc.render_to(Bar, tmp_path / "a.mp4", size=114, fps=5)
    with av.open(tmp_path / "a.mp4") as video:
        assert video.streams.video[0].average_rate == 5
        times = [time_in(frame.to_image()) for frame in video.decode(video=0)]
    assert times == pytest.approx(range(11), abs=0.25)


@pytest.mark.parametrize("world", [Early, Events])
def test_a_run_of_unknown_length_gets_evenly_spaced_frames(world, tmp_path, monkeypatch):
    monkeypatch.setattr(frame_spool, "MOST_FRAMES", 20)
    sc.render_to(world, tmp_path / "a.gif", size=114)
    times = times_in(tmp_path / "a.gif")
    assert 10 <= len(times) <= 22
    assert (times[0], times[-1]) == (0, 10)
    assert np.ptp(np.diff(times[:-1])) < 0.25


def test_rendering_changes_no_digest(tmp_path):
    with sc.Simulation("wander", seed=1) as sim:
        assert sc.render_to(sim, tmp_path / "a.png", size=64)["time"] == 0
        sc.render_to(sim, tmp_path / "a.gif", steps=5, size=64)
        assert sim.digest() == sc.run("wander", seed=1, steps=5)["digest"]


def test_jupyter_gets_a_picture_unless_there_is_no_world():
    with sc.Simulation(Bar) as sim, sc.Simulation() as bare:
        assert Image.open(io.BytesIO(sim._repr_png_())).tobytes() == sc.picture(sim, 560).tobytes()
        assert bare._repr_png_() is None


def test_a_failed_run_leaves_the_old_file(tmp_path):
    (tmp_path / "a.gif").write_text("old")
    with pytest.raises(ZeroDivisionError):
        sc.render_to(Broken, tmp_path / "a.gif", overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_ctrl_c_leaves_the_film_so_far(tmp_path):
    with sc.Simulation(Bar) as sim:
        sim.schedule(3.5, signal.raise_signal, signal.SIGINT)
        with pytest.raises(KeyboardInterrupt):
            sc.render_to(sim, tmp_path / "a.gif", size=114)
    assert times_in(tmp_path / "a.gif") == [0, 1, 2, 3, 3.5]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.jpg", {}, r"\.png, \.gif or \.mp4"),
        ("a.png", {"theme": "drak"}, "dark"),
        ("a.png", {"every": 2}, "one frame"),
        ("a.gif", {"every": 0}, "from 1 up"),
        ("a.gif", {"every": 1, "interval": 1}, "give one"),
        ("a.gif", {"fps": 60}, "0.1 to 50"),
        ("a.mp4", {}, "pip install av"),
        ("file/a.png", {}, "cannot write"),
    ],
)
def test_bad_options_are_refused_before_the_run(name, options, message, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    (tmp_path / "file").touch()
    with pytest.raises(sc.InputError, match=message):
        sc.render_to(Broken, tmp_path / name, **options)


def test_the_command_draws_a_world_and_its_recording_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line):
        return CliRunner().invoke(main, line.split())

    model = "flock --seed 1 --steps 4 --set size=50 --agents bird=5"
    look = "--size 200x100 --theme dark --every 3 --json"
    command(f"run {model} --record run")
    assert json.loads(command(f"render {model} {look} --out a.gif").stdout)["frames"] == 3
    assert json.loads(command(f"render run {look} --out b.gif").stdout)["size"] == [200, 100]
    assert (tmp_path / "a.gif").read_bytes() == (tmp_path / "b.gif").read_bytes()
    assert "at time 2" in command("render run --steps 2 --out a.png").stdout
    for bad in ("run --seed 1", "run --until -1", "flock --size 3x", "nowhere"):
        assert command(f"render {bad} --out c.png").exit_code == 2


@pytest.mark.parametrize("command", [["render", "--out", "x.png"], ["view", "--no-browser"]])
def test_another_kind_of_file_is_told_what_is_taken(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.sqlite").touch()
    for name, words in (("x.sqlite", "is no world"), ("y.sqlite", "does not exist")):
        result = CliRunner().invoke(main, [*command, name])
        assert result.exit_code == 2
        assert all(w in result.output for w in (words, "file.py:Class", ".toml", "--record"))
    assert "did you mean" in CliRunner().invoke(main, [*command, "flok"]).output


def test_a_replay_that_is_not_the_worlds_own_says_so(tmp_path):
    class Uninstalled(sc.Registry.installed().world("flock")):
        pass

    for name, world in {"own": "flock", "plain": Uninstalled}.items():
        sc.run(world, steps=1, agents={"bird": 5}, record=tmp_path / name)
    assert "note" not in sc.render_to(tmp_path / "own", tmp_path / "own.png", size=64)
    assert "plain markers" in sc.render_to(tmp_path / "plain", tmp_path / "a.png", size=64)["note"]
