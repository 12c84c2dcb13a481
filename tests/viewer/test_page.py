"""The page, in a real browser."""

import base64
import io
import queue
from typing import Literal

import numpy as np
from PIL import Image, ImageColor
from playwright.sync_api import expect

import swarmcore as sc
from swarmcore.canvas import THEMES, Canvas, Colors, Lines, Markers, Polygons
from swarmcore.canvas import Image as Cells

expect.set_options(timeout=30_000)
MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>"
RED, GREEN, BLUE, BLACK = (255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0)


class Rude(sc.World):
    """<b>Rude</b>"""

    def step(self):
        self.announce(MARKUP)
        if self.steps == 2:
            raise ValueError(MARKUP)

    def metrics(self):
        return {MARKUP: 1, "nothing": float("nan")}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def at_step(page, step):
    expect(page.locator("b.step")).to_have_text(str(step))


def pixels(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    shot = page.screenshot(clip=page.locator(".scene").bounding_box())
    return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"))


def test_play_pause_step_and_reset_change_no_digest(show, page):
    with sc.Simulation("flock", seed=1) as sim:
        show(sim)
        first = pixels(page)
        press(page, "Step")
        at_step(page, 1)
        assert (pixels(page) != first).any()
        press(page, "Play")
        expect(page.locator("b.step")).not_to_have_text("1")
        press(page, "Pause")
        expect(page.get_by_role("button", name="Play")).to_be_visible()
        at_step(page, sim.steps)
        expect(page.locator("figure", has_text="polarization")).to_be_visible()
        assert sim.digest() == sc.run("flock", seed=1, steps=sim.steps)["digest"]
        press(page, "Reset")
        at_step(page, 0)
        assert (pixels(page) == first).all()


def test_the_form_changes_parameters_cast_and_seed(show, page):
    viewer = show("flock", seed=1)
    page.fill("[name=size]", "-1")
    press(page, "Apply and reset")
    expect(page.get_by_role("alert")).to_contain_text("parameter 'size' is -1")
    for name, text in {"size": "60", "bird": "7", "seed": str(2**63 + 1)}.items():
        page.fill(f"[name={name}]", text)
    page.keyboard.press("Enter")
    expect(page.locator("b.agents")).to_have_text("7")
    expect(page.get_by_role("alert")).to_be_hidden()
    sim = viewer._session.source.sim
    assert (sim.params.size, sim.seed) == (60, 2**63 + 1)


def test_a_category_is_shown_by_its_name_as_text(show, page):
    class Tagged(sc.State):
        tag: Literal["plain", MARKUP] = sc.visible(MARKUP)
        friend: sc.Ref | None = None

    class Party(sc.World):
        def setup(self):
            self.add_population("guests", Tagged)

        def populate(self):
            self.populations["guests"].add(count=1)

    show(Party)
    page.keyboard.press("Enter")
    expect(page.locator("dt:text-is('tag') + dd")).to_have_text(MARKUP)
    expect(page.locator("dt:text-is('friend') + dd")).to_have_text("None")


def test_every_kind_of_layer_lands_where_it_should(show, page, tmp_path):
    def floats(*values):
        return np.array(values, np.float32)

    layers = [
        Cells((0, 0, 4, 4), Colors(("#ff0000", "#00ff00"), np.uint8([[0], [1]])), False),
        Polygons(floats([(6, 0), (10, 0), (10, 4)]), Colors(("#0000ff",))),
        Lines(floats([(0, 6), (4, 6)]), Colors(("#000000",)), 8),
        Markers(floats((8, 8)), 2.0, Colors(("bad",)), "disc", None, None),
        Markers(floats((2, 8)), 0.4, Colors(("#0000ff",)), "square", None, None),
    ]
    with sc.Simulation(Rude) as sim:
        sim.paint = lambda: Canvas(bounds=(0, 0, 10, 10), layers=layers)
        show(sim)
        for theme in THEMES["light"], THEMES["dark"]:
            with page.expect_download() as saved:
                page.keyboard.press("s")
            saved.value.save_as(tmp_path / "saved.png")
            with Image.open(tmp_path / "saved.png") as file:
                pictures = [pixels(page), np.asarray(file.convert("RGB"))]
            bad, border = (ImageColor.getrgb(theme[role]) for role in ("bad", "border"))
            wanted = {(2, 1): RED, (2, 3): GREEN, (9, 1): BLUE, (7, 3): border, (2, 6): BLACK}
            wanted |= {(8, 8): bad, (8.9, 8.9): border, (2.15, 8.15): BLUE}
            for picture in pictures:
                height, width, _ = picture.shape
                scale = 0.095 * min(width, height)
                for (x, y), color in wanted.items():
                    row, column = height / 2 - (y - 5) * scale, width / 2 + (x - 5) * scale
                    assert tuple(picture[int(row), int(column)]) == color, (x, y)
            page.keyboard.press("t")


def test_a_click_finds_its_agent_after_a_pan_and_a_zoom(show, page):
    with sc.Simulation("flock", seed=1, params={"size": 100}, agents={"bird": 0}) as sim:
        sim.world.birds.add("bird", 2)
        sim.world.birds.place([0, 1], [(20, 20), (50, 50)])
        show(sim)
        box = page.locator(".scene").bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + (box["height"] - 34) / 2  # less the legend
        page.mouse.move(x, y)
        page.mouse.wheel(0, -200)
        page.mouse.down()
        page.mouse.move(x + 80, y + 50)
        page.mouse.up()
        before = pixels(page)
        page.mouse.click(x + 80, y + 50)
        expect(page.locator(".agent")).to_contain_text("Agent 1")
        expect(page.locator(".agent")).to_contain_text("vx")
        assert (pixels(page) != before).any(axis=2).sum() > 2000  # its range
        page.keyboard.press("Escape")
        expect(page.locator(".agent")).to_be_hidden()


def test_a_models_words_and_errors_are_shown_as_text(show, page):
    viewer = show(Rude)
    page.keyboard.press(" ")
    expect(page.get_by_role("alert")).to_contain_text(f"ValueError: {MARKUP}")
    expect(page.get_by_role("alert")).to_contain_text("test_page.py")
    expect(page.locator(".said")).to_contain_text(MARKUP)
    assert page.locator("body img, body script, p b").count() == 0
    page.keyboard.press("r")
    expect(page.get_by_role("alert")).to_be_hidden()
    viewer.close()
    expect(page.get_by_role("alert")).to_contain_text("has closed")


def test_a_recording_is_scrubbed(show, page, tmp_path):
    sc.run("flock", seed=1, steps=10, record=tmp_path / "run")
    show(tmp_path / "run")
    first = pixels(page)
    page.get_by_role("slider", name="Time").fill("7")
    at_step(page, 7)
    page.keyboard.press(",")
    at_step(page, 6)
    assert (pixels(page) != first).any()
    page.keyboard.press("Enter")
    expect(page.locator(".agent")).to_contain_text("vx")
    press(page, "Play")
    at_step(page, 10)


def test_the_gallery_opens_every_world(show, page):
    show()
    for name in ["crowd", "flock", "hello", "schelling", "virus", "wander", "wolfsheep"]:
        page.locator(".card", has=page.locator(f"b:text-matches('^{name}')")).click()
        expect(page.locator("h1")).to_have_text(name)
        page.keyboard.press(".")
        at_step(page, 1)
        expect(page.get_by_role("alert")).to_be_hidden()
        assert (np.ptp(pixels(page), axis=2) > 80).sum() > 100, name  # something is in colour
        page.keyboard.press("g")


WIDGET_HOST = """async (code) => {
  const url = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
  window.outbox = [];
  const on = (name, listener) => name === "msg:custom" && (window.deliver = listener);
  const model = { send: (message) => outbox.push(message), on };
  (await import(url)).default.render({ model, el: document.body });
}"""
DELIVER = """([message, text]) =>
  deliver(message, [new DataView(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer)])"""


def test_the_widget_plays_over_a_notebooks_channel(page):
    with sc.Simulation("flock", seed=1) as sim:
        widget, frames = sc.widget(sim), queue.Queue()
        widget.send = lambda message, buffers: (
            buffers and frames.put([message, base64.b64encode(*buffers).decode()])
        )

        def relay_until(step):
            while page.locator("b.step").all_inner_texts() != [step]:
                page.wait_for_function("outbox.length")
                for message in page.evaluate("outbox.splice(0)"):
                    widget._handle_custom_msg(message, [])
                page.evaluate(DELIVER, frames.get(timeout=30))
                page.wait_for_function("outbox.length")

        try:
            page.evaluate(WIDGET_HOST, widget._esm)
            relay_until("0")
            press(page, "Step")
            relay_until("1")
            assert (np.ptp(pixels(page), axis=2) > 80).sum() > 100
        finally:
            widget.close()


def test_no_number_is_worded_as_minus_zero(show, page):
    with sc.Simulation("flock", seed=1) as sim:
        show(sim)
        module = "performance.getEntriesByType('resource').find(e => e.name.includes('dom.js'))"
        assert page.evaluate(f"import({module}.name).then(dom => dom.worded(-0))") == "0"
