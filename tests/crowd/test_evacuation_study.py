"""The manual's evacuation study, followed step by step."""

import re
import runpy
import shlex
from pathlib import Path

from click.testing import CliRunner

from swarmcore.cli import main

PAGE = Path(__file__).parents[2] / "docs/evacuation-study.md"


def edit(scenario, diff):
    old, new = (
        "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] != sign)
        for sign in "+-"
    )
    assert scenario.read_text().count(old) == 1
    scenario.write_text(scenario.read_text().replace(old, new))


def run(line):
    """With one run of each variant, and a picture in the place of the viewer."""
    line = line.replace("--replicates 100", "--replicates 1 --workers 1")
    line = line.replace("swarmcore view", "swarmcore render --until 1 --out view.png")
    program, *arguments = shlex.split(line)
    if program == "python":
        runpy.run_path(*arguments)
        return ""
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0 and "Warning" not in result.output, result.output
    return result.output


def test_the_study_leads_from_drawings_to_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenario, page, printed = Path("school.toml"), PAGE.read_text(), ""
    for kind, text in re.findall(r"^```(\w+)\n(.*?)^```", page, re.S | re.M):
        if kind == "python":
            Path("draw.py").write_text(text)
        elif kind == "toml":
            scenario.write_text(scenario.read_text() + text)
        elif kind == "diff":
            edit(scenario, text)
        else:
            printed += "".join(map(run, text.replace("\\\n", "").splitlines()))
    (people,) = re.findall(r"All (\d+) people leave", page)
    assert re.search(rf"exited +{people} ", printed)
    assert all(Path(name).exists() for name in re.findall(r"`([\w-]+\.png)`", page))
    report = Path("report.html").read_text()
    assert "Unfinished runs" not in report
    assert all(words in report for words in ("Room Maths", "Stair main"))
    assert "ground_exit_1 blocked: floor ground" in report  # though the first has more jam
