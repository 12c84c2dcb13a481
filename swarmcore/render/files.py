"""From a world, a simulation or a recording to a picture, or to a file of one or many."""

import functools
import math
import numbers
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from swarmcore.canvas import Canvas
from swarmcore.kernel.errors import InputError, os_errors_as_input, refuse_given
from swarmcore.model.agents.cast import Cast
from swarmcore.render.drawing import (
    DEFAULT_SIZE,
    Size,
    caption_for,
    check_size_and_theme,
    compose,
    draw,
    unusual_texts,
    zoomed,
)
from swarmcore.render.frame_spool import MOST_FRAMES, FrameSpool
from swarmcore.render.text import warn_of_gaps
from swarmcore.render.video import video_library, write_gif, write_mp4
from swarmcore.runtime.launch import Scenario, WorldSpec
from swarmcore.runtime.loop import Observer
from swarmcore.runtime.registry import Registry
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.storage.output_file import FileKind, OutputFile
from swarmcore.storage.recording.manifest import MANIFEST

if TYPE_CHECKING:
    from swarmcore.storage.recording.reader import Recording

DEFAULT_FPS = 20
NOT_FOR_RECORDINGS = "{} is given, but a recording is drawn as it was run; leave it out"
FASTEST = {".png": math.inf, ".gif": 50, ".mp4": 240}  # browsers slow a faster GIF to 10 a second
KINDS = {
    ".png": FileKind("PNG picture", rb"\x89PNG\r\n\x1a\n"),
    ".gif": FileKind("GIF film", rb"GIF8[79]a"),
    ".mp4": FileKind("MP4 film", rb"....ftyp(iso|mp4|avc1)"),
}


def picture(
    sim: Simulation, size: Size = DEFAULT_SIZE, theme: str = "light", view: str | None = None
) -> Image.Image:
    """The present state of a simulation, as a Pillow image."""
    if not isinstance(sim, Simulation):
        raise InputError(f"sim is {sim!r:.80}; give a Simulation, or use sc.render_to")
    canvas, now = internals_of(sim).owner.call(lambda: (sim.paint(), sim.now))
    return draw(zoomed(canvas, view), size, theme, caption_for(sim.name, now))


def render_to(
    source: "WorldSpec | Scenario | Simulation | Recording",
    out: str | os.PathLike[str],
    *,
    size: Size = DEFAULT_SIZE,
    theme: str = "light",
    view: str | None = None,
    every: int | None = None,
    interval: float | None = None,
    fps: float | None = None,
    seed: int | None = None,
    steps: int | None = None,
    until: float | None = None,
    params: Mapping[str, Any] | None = None,
    agents: Cast | None = None,
    compile: bool | None = None,
    threads: int | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Do what `swarmcore render` does: write a PNG of the last state, or a GIF or MP4 of the run.

    A Simulation goes on from where it is; for a PNG, only if `steps` or `until` is given.
    `overwrite` lets it replace a file of another kind. Returns what `--json` prints.
    """
    target = PictureFile(out, size, theme, every, interval, fps, overwrite, view)
    model = {"seed": seed, "params": params, "agents": agents, "threads": threads}
    model |= {} if compile is None else {"compile": compile}
    if isinstance(source, Simulation):
        refuse_given("{} is given, but a simulation has its own already; leave it out", **model)
        if not target.is_video and steps is None and until is None:
            return target.of_run(source, None, None, lambda: None)
        return target.of_run(source, steps, until, lambda: source.run(steps, until))
    if (path := recording_at(source)) is not None:
        refuse_given(NOT_FOR_RECORDINGS, **model)
        return target.of_recording(path, steps, until)
    scenario = Scenario.of(source).but(  # type: ignore[arg-type]
        seed=seed, steps=steps, until=until, params=params, agents=agents, compile=compile
    )
    with scenario.simulation(threads) as sim:
        end = scenario.steps, scenario.until
        return target.of_run(sim, *end, lambda: sim.run(*end))


def recording_at(source: object) -> Path | None:
    """The folder, if this is a recording or names one. A world's name comes first.

    A path that can be neither a recording, a world nor a scenario is refused.
    """
    if hasattr(source, "manifest") and isinstance(path := getattr(source, "path", None), Path):
        return path
    if not isinstance(source, str | os.PathLike):
        return None
    if not os.path.isfile(Path(source, MANIFEST)):
        refuse_other_file(source)
        return None
    return None if source in Registry.installed().world_names() else Path(source)


def refuse_other_file(source: str | os.PathLike[str]) -> None:
    """A bare word that names nothing is left to the registry, which suggests a world."""
    name = os.fspath(source)
    if ":" in name or name.endswith(".py") or name.lower().endswith(".toml"):
        return
    registry, exists = Registry.installed(), os.path.exists(name)
    if name in registry.world_names() or not (exists or "." in name or os.sep in name):
        return
    what = "is no world, scenario or recording" if exists else "does not exist"
    raise InputError(
        f"{name} {what}; give a world's name (see `swarmcore list`), file.py:Class, a "
        "scenario.toml, or a folder that --record made. Other formats of recording cannot be drawn"
    )


def _is_beyond(step: int, steps: int | None, time: float, until: float | None) -> bool:
    """Whether the end that was asked for comes after this step and time."""
    beyond = [end > last for last, end in ((step, steps), (time, until)) if end is not None]
    return bool(beyond) and all(beyond) and until != math.inf


@dataclass
class PictureFile:
    """A file to write, and how. All that can be refused is refused here, before any run."""

    out: str | os.PathLike[str]
    size: Size
    theme: str
    every: int | None
    interval: float | None
    fps: float | None
    overwrite: bool
    view: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.out, str | os.PathLike):
            raise InputError(f"out is {self.out!r:.80}; give a file's name")
        self.path = Path(self.out).absolute()
        self.suffix = self.path.suffix.lower()
        if self.suffix not in FASTEST:
            raise InputError(f"out is {str(self.out)!r}; end it in .png, .gif or .mp4")
        self.is_video = self.suffix != ".png"
        check_size_and_theme(self.size, self.theme)
        Observer(id, self.every, self.interval, 1e-9)  # which checks them
        if not self.is_video and (self.every is not None or self.interval is not None):
            raise InputError(
                "a PNG has one frame; leave `every` and `interval` out, or write a .gif or .mp4"
            )
        if not self.is_video and self.fps is not None:
            raise InputError("a PNG has one frame; leave `fps` out, or write a .gif or .mp4")
        self._fps, most = DEFAULT_FPS if self.fps is None else self.fps, FASTEST[self.suffix]
        if not (isinstance(self._fps, numbers.Real) and 0.1 <= self._fps <= most):
            raise InputError(f"fps is {self.fps!r:.80}; give a number from 0.1 to {most}")
        self._texts: set[str] = set()  # of all frames, as far as they need other fonts
        if self.suffix == ".mp4":
            video_library()
            if (np.array(self.size) % 2).any():
                raise InputError(f"size is {self.size}, but an MP4's sides are even; add a pixel")
        with os_errors_as_input(f"cannot write {self.out}", "choose another place"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file: OutputFile = OutputFile(self.out, KINDS[self.suffix], self.overwrite)

    def of_run(
        self, sim: Simulation, steps: int | None, until: float | None, run: Callable[[], object]
    ) -> dict[str, Any]:
        """`run` takes the simulation to that end. After Ctrl-C a film has what there was."""
        end = sim.end_time(steps, until)
        if self.every is not None and not internals_of(sim).has_steps:
            raise InputError(f"{sim.name} has no steps; give an `interval` of time, not `every`")
        if self.view is not None:
            zoomed(sim.paint(), self.view)  # which refuses an unknown one before the run
        if not self.is_video:
            run()
            self._write([self._draw(sim.name, sim.paint(), sim.now)])
            return self._summary(sim.name, sim.seed, sim.now, 1)
        # Beside the file, since the system's temporary folder may be in memory.
        with self._file.explaining():
            scratch = tempfile.TemporaryDirectory(".partial", ".frames.", self.path.parent)
        with scratch as folder:
            draw_frame = functools.partial(self._draw, sim.name)
            spool = FrameSpool(sim, Path(folder), draw_frame, self._file)
            given = steps is not None or until is not None  # a default is often only a limit
            try:
                spool.capture(run, end if given else None, self.every, self.interval)
            except KeyboardInterrupt:
                if sim.failure is None:
                    spool.finish()
                    self._write(spool)
                raise
            self._write(spool)
        return self._summary(sim.name, sim.seed, sim.now, len(spool))

    def of_recording(self, path: Path, steps: int | None, until: float | None) -> dict[str, Any]:
        from swarmcore.render.replay import Replay  # which loads pyarrow

        replay = Replay(path)
        self._check_pace(path, replay.steps, replay.times, steps)
        wanted = np.ones(len(replay.times), bool)
        for name, values, last in (("steps", replay.steps, steps), ("until", replay.times, until)):
            if last is not None:
                if not isinstance(last, numbers.Real):
                    raise InputError(f"{name} is {last!r:.80}; give a number")
                wanted &= values <= last
        if not (count := int(wanted.sum())):
            raise InputError(f"{path} has no frame up to that end; give a later one, or none")
        if self.every is not None:
            beats = replay.steps[:count] // self.every
        elif self.interval is not None:
            beats = np.floor(replay.times[:count] / self.interval + 1e-9)
        else:
            beats = np.arange(count) // math.ceil(max(count - 1, 1) / MOST_FRAMES)
        firsts = np.unique(beats, return_index=True)[1].tolist() if self.is_video else []
        shown = sorted({*firsts, count - 1})
        self._write(self._draw(replay.name, replay.paint(k), replay.times[k]) for k in shown)
        made = self._summary(replay.name, replay.seed, float(replay.times[count - 1]), len(shown))
        notes = [replay.note] if replay.note else []
        if count == len(wanted) and _is_beyond(replay.steps[-1], steps, replay.times[-1], until):
            notes.append(f"the recording ends earlier than was asked, at time {made['time']:g}")
        return made | ({"note": "; ".join(notes)} if notes else {})

    def _check_pace(
        self, path: Path, steps: NDArray[Any], times: NDArray[Any], last_step: int | None
    ) -> None:
        """Refuse what a recording's frames cannot give."""
        if times.any() and not steps.any():
            no_steps = "`{}` is given, but the recording has no steps; give "
            refuse_given(no_steps + "an `interval` of time", every=self.every)
            refuse_given(no_steps + "a time as `until`", steps=last_step)
        for name, values, gap in (("every", steps, self.every), ("interval", times, self.interval)):
            gaps = np.diff(values)
            if gap is not None and len(gaps):
                # The first and the last frame may be off the recording's beat.
                least = gaps[1:-1].min() if len(gaps) > 2 else gaps.max()
                if gap < least * (1 - 1e-6):
                    raise InputError(
                        f"`{name}` is {gap:g}, but the frames of {path} are {least:g} apart; give "
                        "that or more, or record more often"
                    )

    def _draw(self, name: str, canvas: Canvas, time: float) -> Image.Image:
        caption = caption_for(name, time)
        image = compose(zoomed(canvas, self.view), self.size, self.theme, caption)
        self._texts |= unusual_texts(canvas, caption)
        self.size = image.size  # a film keeps that of the first frame drawn
        return image

    def _write(self, pictures: Iterable[Image.Image]) -> None:
        with self._file.writing() as file:
            if self.is_video:
                (write_gif if self.suffix == ".gif" else write_mp4)(file, pictures, self._fps)
            else:
                next(iter(pictures)).save(file, "PNG")
        warn_of_gaps(self._texts)

    def _summary(self, name: str, seed: int | None, time: float, frames: int) -> dict[str, Any]:
        found = {"world": name, "seed": seed, "time": time, "out": os.fspath(self.out)}
        return found | {"frames": frames, "size": np.array(self.size).tolist()}
