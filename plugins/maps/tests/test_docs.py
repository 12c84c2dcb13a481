"""The manual's programs run, and it lists every public name."""

import re
import runpy
from pathlib import Path

import pytest

import swarmcore_maps as maps

PAGES = sorted((Path(__file__).parent.parent / "docs").glob("*.md"))
PROGRAMS = {
    f"{page.stem}-{k}": program
    for page in PAGES
    for k, program in enumerate(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S))
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (script := tmp_path / "example.py").write_text(PROGRAMS[name])
    assert runpy.run_path(str(script), run_name="__main__")["maps"] is maps


def test_every_public_name_is_described():
    words = set(re.findall(r"\w+", "".join(page.read_text() for page in PAGES)))
    assert set(maps.__all__) <= words


def test_every_link_leads_to_a_file():
    for page in [*PAGES, PAGES[0].parent.parent / "README.md"]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
