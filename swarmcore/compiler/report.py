"""How many turns of each kind ran as machine code, and why the others did not."""

import collections
import linecache
from typing import TYPE_CHECKING, Any, NamedTuple

from swarmcore.model.engine import Engine, Kind
from swarmcore.model.native.kernel import is_traced

if TYPE_CHECKING:
    from swarmcore.compiler.core.flow import Stop
    from swarmcore.compiler.policy import Policy

AT_ONCE = "--compile does it at once"


class Tally(NamedTuple):
    """One kind's native turns and stops, since its simulation began."""

    native: int = 0
    stops: "collections.Counter[Stop]" = collections.Counter()

    def since(self, earlier: "Tally") -> "Tally":
        return Tally(self.native - earlier.native, self.stops - earlier.stops)


def _kernels(engine: Engine, kind: Kind) -> list[Any]:
    policy: Policy | None = engine.compiler
    return policy.variants[kind].kernels if policy and kind in policy.variants else []


def compiled_kinds(engine: Engine) -> list[Kind]:
    """The kinds, and the stand-ins of rules, for which a kernel has been sought."""
    return list(engine.compiler.variants) if engine.compiler else []


def tally(engine: Engine, kind: Kind) -> Tally:
    stops: collections.Counter[Stop] = collections.Counter()
    for kernel in _kernels(engine, kind):
        for site, turns in kernel.stops.items():
            stops[kernel.program.stops[site - 1]] += turns
    return Tally(sum(kernel.native for kernel in _kernels(engine, kind)), stops)


def reasons(engine: Engine, kind: Kind, counted: Tally, turns: int) -> list[dict[str, Any]]:
    """Rows that say why the turns of a Python kind, or of a rule, were interpreted.

    Those that no line has been counted for go to the last row. If every path through the turn has
    a line that does not compile, no turn is tried, and those lines come with no count.
    """
    rows = [_at(stop, count) for stop, count in counted.stops.most_common()]
    if rest := turns - counted.native - counted.stops.total():
        hopeless = [each.program for each in _kernels(engine, kind) if not each.program.can_end]
        found = [stop for program in hopeless for stop in program.obstacles or program.stops]
        rows += [_at(stop, 0) for stop in dict.fromkeys(found) if stop not in counted.stops]
        reason, advice = _cause(engine, kind, bool(hopeless), counted)
        nowhere = dict.fromkeys(["file", "line", "code"])
        rows.append({**nowhere, "reason": reason, "advice": advice, "turns": rest})
    return rows


def _at(stop: "Stop", turns: int) -> dict[str, Any]:
    code = linecache.getline(stop.file, stop.line).strip()
    return {**stop._asdict(), "code": code, "turns": turns}


def _cause(engine: Engine, kind: Kind, is_hopeless: bool, counted: Tally) -> tuple[str, str | None]:
    policy: Policy | None = engine.compiler
    if policy is None:
        return "compiling is switched off", "leave --no-compile out"
    if is_traced():
        return "a debugger or coverage is watching", None
    if kind in policy.variants and (failure := policy.variants[kind].failure):
        return failure, None
    if is_hopeless:
        return "no path through the turn avoids the lines above", None
    if policy.outpaced.get(kind):
        if any(kernel.with_objects > kernel.replayed for kernel in _kernels(engine, kind)):
            return "the interpreter is as quick with so many lists, dicts or shared objects", None
        return "so many turns were sent back that the interpreter was quicker", None
    if any(kernel.phases_left for kernel in _kernels(engine, kind)):
        return "not tried, since most turns before them in their phase had been sent back", None
    if kind in policy.outpaced:
        return "a few phases were interpreted, to see which way is quicker", None
    if policy.at_once:
        return "a method, a global or the type of a value changed during a phase", None
    if counted.native:
        return "compiling would not have paid until then", AT_ONCE
    return "the run is too short for compiling to pay", AT_ONCE
