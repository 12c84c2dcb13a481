"""Accents and other scripts in pictures."""

import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.render import fonts, text
from swarmcore.render.drawing import draw


class Sign(sc.World):
    def step(self):
        pass

    def paint(self, canvas):
        canvas.text((0, 0), "a\U0010fffd")


def picture(words):
    canvas = sc.Canvas()
    canvas.text((0.5, 0.5), words, size=0.2)
    return draw(canvas, 100).tobytes()


@pytest.fixture
def no_fonts(monkeypatch):
    def forget():
        for cached in (fonts.font_with, text.runs_of, text.label):
            cached.cache_clear()

    monkeypatch.setattr(fonts, "font_files", tuple)
    forget()
    yield
    forget()


def test_accents_and_scripts_are_kept():
    words = ["cafe", "café", "cafè", "????", "αβγδ", "δγβα", "вход", "вдох"]
    assert len({picture(each) for each in words}) == len(words)
    assert len({text.label(each, 12).tobytes() for each in words}) == len(words)
    assert picture("cafe\N{COMBINING ACUTE ACCENT}") == picture("café")


def test_a_line_takes_as_many_fonts_as_it_needs(no_fonts, monkeypatch):
    has = {"latin": "aé ", "han": "鳥 ", "arabic": "باب ", fonts.BUILT_IN: "a "}
    monkeypatch.setattr(fonts, "font_files", lambda: tuple(has)[:3])
    for module in fonts, text:
        monkeypatch.setattr(module, "has_glyph", lambda file, each: each in has[file])
    assert [run[:2] for run in text.runs_of("a é")] == [("a é", "latin")]
    assert [run[:2] for run in text.runs_of("é 鳥")] == [("é ", "latin"), ("鳥", "han")]
    assert [run.file for run in text.runs_of("باب 鳥")] == ["han", "arabic"]


def test_what_no_font_has_is_named_and_leaves_a_mark(no_fonts):
    with pytest.warns(sc.FontWarning, match=r"'é' \(U\+00E9\), '鳥' \(U\+9CE5\)"):
        assert picture("é鳥") not in (picture("e"), picture("e "))
    assert picture("m²") != picture("m2")


def test_unshaped_arabic_is_reported(monkeypatch):
    monkeypatch.setattr(text.features, "check", lambda name: False)
    with pytest.warns(sc.FontWarning, match="FriBiDi"):
        picture("باب")


def test_a_film_has_one_note(tmp_path, no_fonts):
    command = ["render", f"{__file__}:Sign", "--steps", "3", "--out", str(tmp_path / "a.gif")]
    result = CliRunner().invoke(main, command)
    assert (result.exit_code, result.stderr.count("Note: no font on this machine has")) == (0, 1)
