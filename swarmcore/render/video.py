"""Pictures to GIF and MP4, one at a time, so that a long film needs no more memory."""

import contextlib
import importlib
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image

from swarmcore.kernel.errors import InputError

CLEAR = 255  # the place in a GIF's palette for "as in the frame before"


def write_gif(file: BinaryIO, pictures: Iterable[Image.Image], fps: float) -> None:
    """Pillow's own writer holds every frame until the end. Each of ours has only what changed."""
    before = None
    for k, picture in enumerate(pictures):
        pixels = np.asarray(picture)
        frame = picture.quantize(CLEAR, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        palette = _most_common(pixels, np.asarray(frame))
        if before is not None:
            changed = pixels != before
            same = ~(changed[..., 0] | changed[..., 1] | changed[..., 2])
            frame.paste(CLEAR, mask=Image.fromarray(same))
        frame.putpalette(palette)
        if before is None:
            file.writelines(GifImagePlugin.getheader(frame.copy(), info={"loop": 0})[0])
        # A GIF counts hundredths of a second, so frames differ a little to keep the rate.
        duration = 10 * (round(100 * (k + 1) / fps) - round(100 * k / fps))
        options = {"transparency": CLEAR, "disposal": 1, "include_color_table": True}
        file.writelines(GifImagePlugin.getdata(frame, (0, 0), duration=duration, **options))
        before = pixels
    file.write(b";")


def _most_common(pixels: Any, places: Any) -> bytes:
    """A palette with the commonest true colour of each place, so that flat areas stay exact."""
    words = pixels.astype(np.uint32) @ np.array([1, 1 << 8, 1 << 16], np.uint32)
    found, counts = np.unique(words | places.astype(np.uint32) << 24, return_counts=True)
    entries = found[counts.argsort(kind="stable")].astype("<u4").view(np.uint8).reshape(-1, 4)
    palette = np.zeros((256, 3), np.uint8)
    palette[entries[:, 3]] = entries[:, :3]
    return palette.tobytes()


def video_library() -> Any:
    try:
        return importlib.import_module("av")
    except ImportError:
        raise InputError(
            "MP4 needs the package av, which is not installed; run `pip install av`, or write a "
            ".gif instead"
        ) from None


class _QuietFile:
    """Holds back a file's first error until `check`, since av would print it with a traceback."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._error: OSError | None = None

    def _call(self, method: Callable[..., int], *args: object) -> int:
        if self._error is None:
            try:
                return method(*args)
            except OSError as error:
                self._error = error
        return 0

    def write(self, data: bytes) -> int:
        self._call(self._file.write, data)
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._call(self._file.seek, offset, whence)

    def tell(self) -> int:
        return self._call(self._file.tell)

    def check(self) -> None:
        if self._error is not None:
            raise self._error


def write_mp4(file: BinaryIO, pictures: Iterable[Image.Image], fps: float) -> None:
    """H.264 in 4:2:0, which every player and browser shows."""
    av, quiet = video_library(), _QuietFile(file)
    with contextlib.ExitStack() as stack:
        stack.callback(quiet.check)
        video = stack.enter_context(av.open(quiet, "w", format="mp4"))
        codec = "libx264" if "libx264" in av.codecs_available else "mpeg4"
        stream = video.add_stream(codec, Fraction(fps).limit_denominator(1001))
        stream.pix_fmt, stream.options = "yuv420p", {"crf": "20", "preset": "veryfast"}
        # Say which matrix the conversion uses (BT.601), or players guess it from the size.
        stream.codec_context.colorspace = 6
        for k, picture in enumerate(pictures):
            if k == 0:
                stream.width, stream.height = picture.size
            video.mux(stream.encode(av.VideoFrame.from_image(picture)))
            quiet.check()
        video.mux(stream.encode())
