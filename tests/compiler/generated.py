"""Makes a model around the body of a turn, and runs it both interpreted and compiled."""

import contextlib
import dataclasses
import importlib.util
import io
import re
import signal
import sys
import textwrap
import traceback
import warnings
from pathlib import Path

import swarmcore as sc
from swarmcore.runtime.simulation import internals_of

TEMPLATE = (Path(__file__).parent / "model_template.txt").read_text()


@dataclasses.dataclass
class Report:
    """What the compiled run did."""

    native: int = 0
    replayed: int = 0
    stops: list = dataclasses.field(default_factory=list)  # (line, reason, turns)
    error: str | None = None


class TooSlow(BaseException):
    """A random turn may never end, or square a number again and again."""


@contextlib.contextmanager
def _limited(seconds):
    """Of processor time; 0 for no limit."""

    def give_up(*_):
        raise TooSlow

    before = signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def model(turn, top="", between=""):
    """`top` goes at the module's end, and `between` runs after each phase."""
    parts = {"TURN": (turn, 8), "BETWEEN": (between, 8), "TOP": (top, 0)}

    def part(match):
        text, depth = parts[match[1]]
        return textwrap.indent(textwrap.dedent(text).strip("\n") or "pass", " " * depth)

    return re.sub(r"^ *# (TURN|BETWEEN|TOP)$", part, TEMPLATE, flags=re.MULTILINE)


@contextlib.contextmanager
def _imported(path):
    spec = importlib.util.spec_from_file_location("generated_model", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            exec(compile(path.read_text(), path, "exec"), vars(module))
        yield module
    finally:
        del sys.modules[spec.name]


def _report(sim):
    """The only place that knows where the compiler keeps its counts."""
    report = Report()
    for variants in internals_of(sim).context.engine.compiler.variants.values():
        assert variants.failure is None, variants.failure
        for kernel in variants.kernels:
            stops = kernel.program.stops
            report.native += kernel.native
            report.replayed += kernel.replayed
            report.stops += [(*stops[site - 1][1:3], n) for site, n in kernel.stops.items()]
            if not kernel.program.can_end:
                report.stops += [(stop.line, stop.reason, 0) for stop in stops]
    return report


def _without_addresses(text):
    return re.sub(r" at 0x[0-9a-f]+", "", text)


def _described(error, path):
    frames = traceback.extract_tb(error.__traceback__)
    lines = [(frame.name, frame.lineno) for frame in frames if frame.filename == str(path)]
    message = _without_addresses(str(error))
    return type(error).__name__, message, getattr(error, "__notes__", None), lines


def _run(path, compiled, agents, steps, threads, seconds=0):
    """All that can be seen of a run."""
    seen = {"error": None}
    with (
        _imported(path) as module,
        contextlib.redirect_stdout(io.StringIO()) as printed,
        warnings.catch_warnings(record=True, action="always") as caught,
        sc.Simulation(
            module.Town, seed=1, agents={module.Person: agents}, threads=threads, compile=compiled
        ) as sim,
    ):
        try:
            with _limited(seconds):
                sim.run(steps=steps)
        except Exception as error:
            seen["error"] = _described(error, path)
        report = _report(sim) if compiled else Report()
        report.error = seen["error"] and seen["error"][0]
        try:
            seen["digest"] = sim.digest()
        except sc.InputError as error:  # the model keeps something that cannot be saved
            seen["digest"] = _without_addresses(str(error))
        seen["kept"] = [_without_addresses(repr(value)) for value in module.KEPT]
        seen["globals"] = repr([module.COUNT, module.SHARED])
    seen["printed"] = _without_addresses(printed.getvalue())
    seen["warnings"] = [(w.category, str(w.message), w.filename, w.lineno) for w in caught]
    return seen, report


def check(source, folder, *, agents=6, steps=3, threads=1, seconds=0):
    """Assert that both ways agree, and return the report of the compiled one.

    Raises TooSlow if the interpreter needs more than so many seconds.
    """
    path = folder / f"model_{len(list(folder.iterdir()))}.py"
    path.write_text(source)
    expected, _ = _run(path, False, agents, steps, threads, seconds)
    found, report = _run(path, True, agents, steps, threads)
    for k, (got, wanted) in enumerate(zip(found["kept"], expected["kept"], strict=False)):
        assert got == wanted, f"{path}: kept value {k} is {got}, and not {wanted}"
    for name, wanted in expected.items():
        assert found[name] == wanted, f"{path}: {name} is {found[name]}, and not {wanted}"
    return report
