"""The manual's ```python blocks run, its links lead somewhere, and its references are complete."""

import importlib
import re
import runpy
from pathlib import Path

import click
import pytest

from swarmcore.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, code in enumerate(
        re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M)
    )
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_example_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "example.py").write_text(code)
    assert runpy.run_path("example.py", run_name="__main__")["__name__"] == "__main__"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("peer", ["mesa", "simpy"])
def test_a_peers_example_runs(peer, tmp_path, monkeypatch):
    (code,) = re.findall(r"^```py\n(.*?)^```", read(f"from-{peer}"), re.S | re.M)
    test_example_runs(code, tmp_path, monkeypatch)


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text().partition("\n## Manual\n")[2]
    assert set(re.findall(r"\(docs/(.*?)\)", table)) == {page.name for page in PAGES[1:]}


@pytest.mark.parametrize(
    "name",
    ["swarmcore", "swarmcore.journeys", "swarmcore.testing", "swarmcore.rl", "swarmcore.cli"],
)
def test_the_api_page_has_just_the_public_names(name):
    module = importlib.import_module(name)
    section = read("api").partition(f"\n## `{name}`\n")[2].partition("\n## ")[0]
    linked = " ".join(re.findall(r"^\| \[(.*?)\]\(", section, re.M))
    assert sorted(re.findall(r"`(\w+)`", linked)) == sorted(module.__all__)


def test_the_cli_page_has_just_the_commands_and_their_options():
    page = read("cli")
    assert set(re.findall(r"^\| `swarmcore (\w+)", page, re.M)) == set(main.commands)
    options = {
        flag
        for command in (main, *main.commands.values())
        for option in command.get_params(click.Context(command))
        for flag in (*option.opts, *option.secondary_opts)
        if flag.startswith("--")
    }
    section = page.partition("\n## Options\n")[2].partition("\n## ")[0]
    assert set(re.findall(r"--\w[\w-]*", section)) == options


def read(page):
    return (ROOT / "docs" / f"{page}.md").read_text()
