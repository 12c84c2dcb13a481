"""The frames of a run, kept on the disk until it is over.

Many runs end when their world says so, which nobody knows beforehand. So frames are taken often at
first, and whenever there are too many, every other one is dropped and the pace is halved.
"""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from PIL import Image

from swarmcore.canvas import Canvas
from swarmcore.canvas.cache import FrameCache
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.storage.output_file import OutputFile

MOST_FRAMES = 200  # unless the caller sets the pace
LARGE = 2_000_000  # bytes of a canvas, beyond which its picture is the smaller thing to keep
Draw = Callable[[Canvas, float], Image.Image]  # takes the time too


class FrameSpool:
    def __init__(self, sim: Simulation, folder: Path, draw: Draw, film: OutputFile) -> None:
        self._sim, self._folder, self._draw, self._film = sim, folder, draw, film
        self._frames: list[tuple[int, Path]] = []  # each with its beat; the first with 0
        self._taken, self._time = 0, sim.now
        self._every: int | None = None
        self._interval: float | None = None
        self._stride, self._thins = 1, False  # beats between frames, and whether that may grow
        self._unsubscribe: Callable[[], None] = lambda: None

    def capture(
        self,
        run: Callable[[], object],
        end: float | None,
        every: int | None,
        interval: float | None,
    ) -> None:
        """Take the present state, frames during `run`, and the last state. `end` is if known."""
        self._thins = every is None and interval is None
        self._every, self._interval = self._first_pace(end) if self._thins else (every, interval)
        self._subscribe()
        try:
            self._take(0)
            run()
        finally:
            self._unsubscribe()
        self.finish()

    def finish(self) -> None:
        if self._sim.now != self._time or len(self._frames) < 2:
            if self._sim.now == self._time and self._frames:
                self._frames.pop()  # events may have happened, though no time has passed
            self._take(0)

    def _first_pace(self, end: float | None) -> tuple[int | None, float | None]:
        sim, clock = self._sim, internals_of(self._sim).queue.clock
        gap = None if end is None else (end - sim.now) / MOST_FRAMES
        if internals_of(sim).has_steps:
            return max(int((gap or 0) / (internals_of(sim).world.dt or 1)), 1), None
        if gap is None:
            # A small part of the time to the next event, or of 1 if that is now.
            due = internals_of(sim).queue.next_tick
            gap = ((0 if due is None else clock.time_of(due) - sim.now) or 1) / 128
        return None, max(gap, clock.resolution)

    def _subscribe(self) -> None:
        self._unsubscribe()
        every, interval = self._every, self._interval
        if self._stride > 1:
            every, interval = every and every * self._stride, interval and interval * self._stride
        self._unsubscribe = self._sim.subscribe(self._observe, every, interval=interval)

    def _observe(self, sim: Simulation) -> None:
        interval, every = self._interval, self._every or 1
        self._take(round(sim.now / interval) if interval else sim.steps // every)
        if self._thins and len(self._frames) > MOST_FRAMES + 1:
            self._stride *= 2
            for beat, path in self._frames:
                if beat % self._stride:
                    path.unlink()
                    if path == self._frames[-1][1]:
                        self._time = -1.0  # so that the present state is taken again at the end
            self._frames = [frame for frame in self._frames if frame[0] % self._stride == 0]
            self._subscribe()

    def _take(self, beat: int) -> None:
        canvas, now = self._sim.paint(), self._sim.now
        data = pickle.dumps((replace(canvas, cache=FrameCache()), now))  # with an empty cache
        if len(data) > LARGE:
            data = pickle.dumps((self._draw(canvas, now), now))
        path = self._folder / str(self._taken)
        with self._film.explaining():
            path.write_bytes(data)
        self._frames.append((beat, path))
        self._taken, self._time = self._taken + 1, now

    def __len__(self) -> int:
        return len(self._frames)

    def __iter__(self) -> Iterator[Image.Image]:
        for _, path in self._frames:
            kept, time = pickle.loads(path.read_bytes())  # ours, in a folder that is private
            yield self._draw(kept, time) if isinstance(kept, Canvas) else kept
