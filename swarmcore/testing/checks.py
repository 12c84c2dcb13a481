"""The checks within one process. Each returns what it did, or raises Failed or Skipped."""

import dataclasses
import difflib
import math
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from swarmcore.compiler.report import compiled_kinds, tally
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.agents.agent import Agent
from swarmcore.model.context import context_of
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population
from swarmcore.model.world_setup import cast_copier
from swarmcore.runtime.checkpoints import load
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.storage.meanings import fits, meanings_of
from swarmcore.testing import untracked_state
from swarmcore.testing.asked_rules import rules_of
from swarmcore.testing.baseline import Baseline, Failed, Skipped
from swarmcore.testing.frames import StateFrame, frame_of
from swarmcore.testing.run_plan import RunPlan, Visit, advance, first_difference
from swarmcore.testing.untracked_state import listing

THREADS = 4
THREADED_COUNTS = (8_400, 4_200)  # agents to try; the pool shares out chunks of 2,048, from two up
THREADED_STOPS = 3
#: By population and rule, the most turns of a phase in which it ran together, if it compiles.
Turns = dict[tuple[str, type], int]


def check_seed(baseline: Baseline) -> str:
    if found := baseline.repeat():
        otherwise = "a generator with no seed, the wall clock, id(), or a set of objects"
        cause = baseline.outside_cause() or baseline.set_cause() or otherwise
        raise Failed("a second run with the same seed differs", found, cause)
    return "a second run is the same"


def check_instances(baseline: Baseline) -> str:
    plan, before = baseline.plan, untracked_state.generators()
    with plan.simulation() as sim, plan.with_another_seed().simulation() as other:
        baseline.note(other)

        def frames() -> Iterator[StateFrame]:
            stops = iter(plan.stops)
            for frame in plan.frames(sim):
                yield frame
                if (stop := next(stops, math.inf)) != math.inf:
                    advance(other, stop)

        found = baseline.compare(frames())
        baseline.note(sim)
    if found:
        cause = baseline.outside_cause() or "an object that a module or another package holds"
        raise Failed("it differs beside a simulation with another seed", found, cause)
    if untracked_state.changed(before, untracked_state.generators()):
        raise Failed("it changes a generator that all share", None, baseline.outside_cause())
    return "the same beside a simulation with another seed"


def check_compiled(baseline: Baseline) -> str:
    plan = baseline.plan
    if plan.scenario.compile is False:
        raise Skipped("compiling is switched off")
    for compile, way in ((True, "compiled"), (False, "interpreted")):
        with plan.compiling(compile).simulation() as sim:
            if found := baseline.compare(plan.frames(sim)):
                otherwise = "a fault in swarmcore's compiler; run with --no-compile, and report it"
                raise Failed(f"it differs when {way}", found, baseline.outside_cause() or otherwise)
            engine = context_of(sim.world).engine
            if compile:
                native = sum(tally(engine, kind).native for kind in compiled_kinds(engine))
                turns = sim.agent_steps
                if not compiled_kinds(engine):
                    raise Skipped("no Python agent or rule took a turn that could be compiled")
    if not native:
        raise Skipped("no turn ran as machine code; `swarmcore profile --compile` says why")
    return f"the same interpreted, and with {native:,} of {turns:,} turns as machine code"


def check_threads(baseline: Baseline) -> str:
    """Agents and rules are tried apart, since their numbers are raised in different ways."""
    if not rules_of(baseline.first).widest:
        return _check_agents_on_threads(baseline)
    outcomes = {}
    for who, check in (("rules", _check_rules_on_threads), ("agents", _check_agents_on_threads)):
        if who == "rules" or not all(p.passive for p in baseline.first.world.populations.values()):
            try:
                outcomes[who] = check(baseline), True
            except Skipped as reason:
                outcomes[who] = str(reason), False
    lines = [f"{who}: {text}" if len(outcomes) > 1 else text for who, (text, _) in outcomes.items()]
    if not any(passed for _, passed in outcomes.values()):
        raise Skipped("\n".join(lines))
    return "\n".join(lines)


def _check_rules_on_threads(baseline: Baseline) -> str:
    used, turns = _on_threads(baseline.plan, baseline.expected)
    if not turns:
        raise Skipped("none of the rules that act together ran as machine code, as threads need")
    least, more = THREADED_COUNTS[-1], ""
    why = f"that takes {least:,} turns in a phase, so check a larger population"
    for count, plan in _enlarged(baseline, {home for (home, _), n in turns.items() if n < least}):
        try:
            expected = plan.record()
        except Exception as error:  # nobody has said that the world can hold so many
            why = f"{count:,} agents would give them work, but: {error}"
            continue
        used_now, turns_now = _on_threads(plan, expected)
        turns |= {key: n for key, n in turns_now.items() if n > turns.get(key, 0)}
        used, more = used or used_now, f", with {count:,} agents to give them work"
        break
    left = [rule.__name__ for (_, rule), n in turns.items() if n < least or not used]
    if len(left) == len(turns):
        raise Skipped(f"no rule's turns were shared out: {why}")
    but = f"; the turns of {listing(left)} were not shared out: {why}" if left else ""
    return f"the same on {THREADS} threads{more}{but}"


def _enlarged(baseline: Baseline, names: set[str]) -> Iterator[tuple[int, RunPlan]]:
    """Short runs in which these populations are larger, through the cast or else with copies."""
    homes = [each for each in baseline.first.world.populations.values() if each.name in names]
    casts = _with_more_agents(baseline) if not all(each.passive for each in homes) else iter(())
    short = RunPlan(baseline.plan.scenario, baseline.plan.stops[:THREADED_STOPS])
    for count in THREADED_COUNTS:
        total, plan = next(casts, (0, short))
        padded = tuple((each.name, count) for each in homes if each.passive and len(each) < count)
        if total or padded:
            yield total + count * len(padded), dataclasses.replace(plan, padded=padded)


def _check_agents_on_threads(baseline: Baseline) -> str:
    sim, same = baseline.first, f"the same on {THREADS} threads"
    used, _ = _on_threads(baseline.plan, baseline.expected)
    populations = [core_of(each).data for each in sim.world.populations.values()]
    sizes = [len(c) for c in populations if any(_is_threaded(sim, kind.cls) for kind in c.kinds)]
    if used and max(sizes, default=0) >= THREADED_COUNTS[-1]:
        return same
    why = "it has no agents or rules that act together, other than interpreted ones"
    if sizes:
        least = THREADED_COUNTS[-1]
        why = f"that needs room for {least:,} agents whose turns compile, or batch agents"
        for count, crowded in _with_more_agents(baseline):
            try:
                expected = crowded.record()
            except Exception as error:  # nobody has said that the world can hold so many
                why = f"{count:,} agents would need them, but: {error}"
                continue
            if _on_threads(crowded, expected)[0]:
                return f"{same}, with {count:,} agents to give them work"
    if used:
        return f"{same}, but no turns were shared out: {why}"
    raise Skipped(f"no thread was used: {why}")


def _is_threaded(sim: Simulation, cls: type) -> bool:
    def may_compile(population: Population) -> bool:
        has_senses = population.space is None or core_of(population).adapter.translation()
        return internals_of(sim).builder.compile is not False and bool(has_senses)

    return any(
        each.order == "together" and (may_compile(each) or not issubclass(cls, Agent))
        for each in sim.world.populations.values()
        if each.accepts(cls)
    )


def _with_more_agents(baseline: Baseline) -> Iterator[tuple[int, RunPlan]]:
    """Short runs with more of the agents that can use threads, and how many each has in all."""
    cast = context_of(baseline.first.world).cast
    roles = [role for role in cast if _is_threaded(baseline.first, role.cls)]
    most = max((cast[role] for role in roles), default=0)
    for wanted in (count for count in THREADED_COUNTS if 0 < most < count):
        agents = {
            role.factory: math.ceil(count * wanted / most) if role in roles else count
            for role, count in cast.items()
        }
        scenario = dataclasses.replace(baseline.plan.scenario, agents=agents)
        yield sum(agents.values()), RunPlan(scenario, baseline.plan.stops[:THREADED_STOPS])


def _on_threads(plan: RunPlan, expected: list[StateFrame]) -> tuple[bool, Turns]:
    """Whether the pool started any, which it does only to share out work; and the rules' turns."""
    before = set(threading.enumerate())
    if plan.scenario.compile is None:  # Python agents use threads only once they are compiled
        plan = plan.compiling(True)
    with plan.simulation(THREADS) as sim:
        rules, engine = rules_of(sim), context_of(sim.world).engine
        if found := first_difference(expected, plan.frames(sim)):
            raise Failed(
                f"it differs on {THREADS} threads, with {sim.agent_count:,} agents",
                found,
                "compiled code writes to something that agents share, such as a C global or an "
                "attribute of its class; keep that in a column",
            )
        used = any(each.name == "swarmcore worker" for each in set(threading.enumerate()) - before)
        return used, {
            (kind.population.name, kind.cls): turns
            for kind, turns in rules.widest.items()
            if turns and tally(engine, kind).native
        }


def check_storage(baseline: Baseline) -> str:
    if not baseline.first.world.populations:
        raise Skipped("it has no populations")

    def shuffle(sim: Simulation) -> None:
        for population in sim.world.populations.values():
            population.shuffle_storage(sim.agent_steps)

    if found := baseline.repeat(shuffle):
        cause = "code that depends on the rows in which agents are stored; go by their ids"
        raise Failed("it differs when the rows are shuffled", found, cause)
    return "the same with the rows shuffled"


def check_resume(baseline: Baseline) -> str:
    plan, lost = baseline.plan, list[str]()
    registry, cls = plan.scenario.resolve()
    count, compile = len(plan.stops), plan.scenario.compile
    breaks = {0, 1, count // 2, count - 1}
    sim = plan.simulation()

    def reload(path: Path) -> None:
        nonlocal sim
        if context_of(sim.world).queue.processes:
            raise Skipped("a running generator cannot be saved; use schedule() and request(then)")
        try:
            sim.save(path)
            agents = cast_copier(plan.scenario.agents)()
            loaded = load(
                path, world=cls, agents=agents, threads=1, registry=registry, compile=compile
            )
        except (StateError, InputError) as error:
            text = str(error).removeprefix(f"{path}: ")
            raise Failed(f"at time {sim.now:g}: {text}", None, None) from error
        lost.extend(untracked_state.changed_transients(sim, loaded))
        sim.close()
        sim = loaded

    def frames(path: Path) -> Iterator[StateFrame]:
        for number in range(count + 1):
            if number:
                advance(sim, plan.stops[number - 1])
            if number in breaks:
                reload(path)
            yield frame_of(sim)
        yield frame_of(sim, with_metrics=True)

    with tempfile.TemporaryDirectory(prefix="swarmcore-") as folder:
        try:
            found = baseline.compare(frames(Path(folder) / "check.ckpt"))
        except (Failed, Skipped):
            raise
        except Exception as error:
            if not lost:
                raise
            raise Failed(f"once resumed, it raises {error!r}", None, _lost(lost)) from error
        finally:
            sim.close()
    if found:
        otherwise = "a state() that leaves something out, or a restore() that does"
        cause = (
            _lost(lost) if lost else baseline.outside_cause() or baseline.set_cause() or otherwise
        )
        raise Failed("it differs once saved and resumed", found, cause)
    return "the same when saved to a file and resumed"


def _lost(places: list[str]) -> str:
    return f"{listing(places)} is not saved, but has changed; take it out of `transient`"


def check_painting(baseline: Baseline) -> str:
    from swarmcore.render.files import picture

    _check_watching(baseline, "paint()", Simulation.paint)
    picture(baseline.first, 200)
    return "it paints, and that changes nothing"


def check_metrics(baseline: Baseline) -> str:
    seen: set[str] = set()
    _check_watching(baseline, "metrics()", lambda sim: seen.update(map(str, sim.metrics())))
    # A metric may come only later or with other parameters, so its absence alone is no fault.
    meanings = meanings_of(baseline.first.world).metrics
    unused = [key for key in meanings if not any(fits(key, name) for name in seen)]
    bare = [name for name in seen if not any(fits(key, name) for key in meanings)]
    for key in unused:
        if name := next((name for name in sorted(bare) if _nearly_fits(key, name)), None):
            raise Failed(
                f"metric_meanings has {key!r}, which is no metric, and lacks {name!r}",
                None,
                f"a misspelt name; mend it, or give {name!r} an entry too",
            )
    names = [repr(key) for key in unused if "*" not in key]
    but = f"; metric_meanings has {listing(names)}, which this run never gave" if names else ""
    return f"they can be read, and that changes nothing{but}"


def _nearly_fits(key: str, metric: str) -> bool:
    before, star, after = key.partition("*")
    if star:
        if len(metric) <= len(before + after):
            return False
        metric = metric[: len(before)] + metric[len(metric) - len(after) :]
    return difflib.SequenceMatcher(None, (before + after).lower(), metric.lower()).ratio() >= 0.75


def _check_watching(baseline: Baseline, name: str, watch: Visit) -> None:
    touched: list[str] = []

    def visit(sim: Simulation) -> None:
        before = untracked_state.unsaved(sim)
        watch(sim)
        touched.extend(untracked_state.changed(before, untracked_state.unsaved(sim)))

    if found := baseline.repeat(watch):
        baseline.repeat(visit)  # looking for the cause is slow
        cause = f"{name} changes {listing(touched) or 'the state'}; it may only read"
        raise Failed(f"it differs when {name} is called", found, cause)
