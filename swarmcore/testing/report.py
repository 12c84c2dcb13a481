"""What the checks found."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Difference:
    """The first thing in which two runs differ."""

    step: int
    time: float
    where: str  # such as "column 'energy' of 'sheep'"
    agent: int | None
    expected: str
    found: str

    def __str__(self) -> str:
        when = f"step {self.step} (time {self.time:g})" if self.step else f"time {self.time:g}"
        whose = "" if self.agent is None else f", agent {self.agent}"
        return f"at {when}, {self.where}{whose}: {self.found} instead of {self.expected}"


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    check: str
    status: Literal["passed", "failed", "skipped"]
    message: str = ""
    difference: Difference | None = None
    cause: str | None = None

    def __str__(self) -> str:
        lines = [f"{self.status:8}{self.check:11}{self.message}".rstrip()]
        if self.difference is not None:
            lines.append(f"First difference {self.difference}")
        if self.cause is not None:
            lines.append(f"Likely cause: {self.cause}")
        return "\n".join(lines).replace("\n", "\n" + " " * 8)


@dataclass(frozen=True)
class Report:
    """`report["threads"]` is the finding of that check."""

    world: str
    seed: int
    steps: int
    time: float
    findings: tuple[Finding, ...]

    @property
    def failures(self) -> list[Finding]:
        return [each for each in self.findings if each.status == "failed"]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __getitem__(self, check: str) -> Finding:
        return {each.check: each for each in self.findings}[check]

    def as_dict(self) -> dict[str, Any]:
        """What `swarmcore check --json` prints."""
        findings = [dataclasses.asdict(each) for each in self.findings]
        return dataclasses.asdict(self) | {"findings": findings, "passed": self.passed}

    def __str__(self) -> str:
        statuses = [each.status for each in self.findings]
        tally = ", ".join(
            f"{statuses.count(each)} {each}"
            for each in ("failed", "passed", "skipped")
            if each in statuses
        )
        end = f"step {self.steps}" if self.steps else f"time {self.time:g}"
        head = f"{self.world} with seed {self.seed}, up to {end}: {tally}"
        return "\n".join([head, *map(str, self.findings)])


class CheckError(AssertionError):
    """A world failed a check. `findings` are the failures, and `report` has all outcomes."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report, self.findings = report, report.failures
