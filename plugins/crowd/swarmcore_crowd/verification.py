"""Run RiMEA's cases and the IMO's tests, as `swarmcore crowd verify` does."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import swarmcore as sc
from swarmcore_crowd import imo, rimea
from swarmcore_crowd.rimea import Case, CaseResult, CaseRunner

GUIDELINES = {"rimea": rimea, "imo": imo}
#: By a name such as "rimea12a": the guideline, and the number in it.
NAMES = {
    f"{guideline}{number}": (guideline, number)
    for guideline, package in GUIDELINES.items()
    for number in package.CASES
}
# It has up to 60,000 people and takes longer than all the others, so it runs alone, on threads.
LARGEST = rimea.CASES["4"]
MAX_REPLICATES = 1000


class VerifiedCase(NamedTuple):
    case: str
    subject: str
    criterion: str
    measured: list[str]
    passed: bool | None  # None if there is nothing to judge it by
    scenarios: list[Path]


@dataclass(frozen=True)
class ThreadedRunner(CaseRunner):
    threads: int = 1

    def simulation(self, scenario: sc.Scenario) -> sc.Simulation:
        return scenario.simulation(threads=self.threads)


def case_of(name: str) -> Case:
    guideline, number = NAMES[name]
    case: Case = GUIDELINES[guideline].CASES[number]
    return case


def files_of(name: str) -> list[Path]:
    guideline, number = NAMES[name]
    return list(GUIDELINES[guideline].files_of(number))


def choose(cases: str | Iterable[str] = (), skip: str | Iterable[str] = ()) -> list[str]:
    """The names of these cases, or of all. "imo" stands for all of its, and "rimea12" for four."""

    def expand(given: str | Iterable[str]) -> Iterator[str]:
        for text in [given] if isinstance(given, str) else given:
            wanted = "".join(filter(str.isalnum, str(text).lower()))
            found = [n for n in NAMES if wanted in (n, n.rstrip("abcd"), NAMES[n][0])]
            if not found:
                raise sc.InputError(
                    f"there is no case {text!r:.60}; give rimea, imo, or any of {', '.join(NAMES)}"
                )
            yield from found

    chosen = set(list(expand(cases)) or NAMES) - set(expand(skip))
    if not chosen:
        raise sc.InputError("every case that is named is also skipped; skip fewer")
    return [name for name in NAMES if name in chosen]


def verify(
    cases: str | Iterable[str] = (),
    *,
    skip: str | Iterable[str] = (),
    seed: int = 1,
    replicates: int = 5,
    workers: int | None = None,
    data: str | os.PathLike[str] | None = None,
    progress: Callable[[VerifiedCase], object] | None = None,
) -> list[VerifiedCase]:
    """Run these cases, or all, with the seeds from `seed` on. `progress` gets each as it ends.

    Workers are processes, so a script that calls this needs `if __name__ == "__main__":`.
    """
    names = choose(cases, skip)
    workers = _cores() if workers is None else workers
    for key, value, least, most in (
        ("seed", seed, 0, 2**63 - MAX_REPLICATES),
        ("replicates", replicates, 1, MAX_REPLICATES),
        ("workers", workers, 1, 1024),
    ):
        if not isinstance(value, int) or not least <= value <= most:
            raise sc.InputError(f"{key} is {value!r}; give a whole number from {least} to {most}")
    folder = None if data is None else Path(data)
    rimea.check_data(folder)
    runner = CaseRunner(tuple(range(seed, seed + replicates)), folder)
    found = {}
    for case, (summary, passed) in _judge(dict.fromkeys(map(case_of, names)), runner, workers):
        for name in (name for name in names if case_of(name) == case):
            lines = summary.split("<br>")
            found[name] = VerifiedCase(
                name, case.title, case.criterion, lines, passed, files_of(name)
            )
            if progress is not None:
                progress(found[name])
    return [found[name] for name in names]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _judge(
    cases: Iterable[Case], runner: CaseRunner, workers: int
) -> Iterator[tuple[Case, CaseResult]]:
    """In the order in which they end."""
    small = [case for case in cases if case != LARGEST]
    if min(workers, len(small)) > 1:
        context = multiprocessing.get_context("spawn")
        pool = ProcessPoolExecutor(min(workers, len(small)), context, _end_with_parent)
        try:
            futures = {pool.submit(case.judge, runner): case for case in small}
            yield from ((futures[future], future.result()) for future in as_completed(futures))
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        yield from ((case, case.judge(runner)) for case in small)
    if LARGEST in cases:
        threads = min(workers, _cores())
        yield LARGEST, LARGEST.judge(ThreadedRunner(runner.seeds, runner.data, threads=threads))


def _end_with_parent() -> None:
    """A worker ends silently on Ctrl-C, and does not outlast a parent that is killed."""

    def wait() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=wait, daemon=True).start()
