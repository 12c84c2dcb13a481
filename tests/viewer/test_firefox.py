"""What browsers do differently, in Firefox: WebGL, the pointer, the keys and the form.

Playwright needs commands that Firefox ESR 140 lacks, so these use Mozilla's own driver.
"""

import gc
import io
import re

import numpy as np
import pytest
from marionette_driver import By, Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from PIL import Image

import swarmcore as sc
from swarmcore.canvas import Canvas, Colors, Lines, Markers, Polygons
from swarmcore.canvas import Image as Cells

# The driver leaves a socket open each time that it finds Firefox still starting.
pytestmark = pytest.mark.filterwarnings("ignore:unclosed:ResourceWarning")

RED, GREEN, BLUE, BLACK = (255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0)
CONSOLE_ERRORS = """
const errors = Services.console.getMessageArray().filter(
  (said) => said instanceof Ci.nsIScriptError && !said.flags && said.sourceName.startsWith("http"));
Services.console.reset();
return errors.map(String);
"""


@pytest.fixture(scope="module")
def firefox(find_browser, tmp_path_factory):
    path, folder = find_browser("Firefox"), tmp_path_factory.mktemp("firefox")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        # With these two, Mesa draws WebGL without a display.
        patch.setenv("MOZ_WEBGL_FORCE_EGL", "1")
        patch.setenv("EGL_PLATFORM", "surfaceless")
        driver = Marionette(
            bin=path,
            port=0,
            headless=True,
            app_args=["--remote-allow-system-access"],  # for reading the console
            prefs={"webgl.force-enabled": True, "gfx.x11-egl.force-enabled": True},
            workspace=str(folder),
            gecko_log=str(folder / "firefox.log"),
        )
    try:
        driver.start_session()
        driver.set_window_rect(width=1100, height=700)
        yield driver
    finally:
        driver.cleanup()
        gc.collect()


class Tab:
    def __init__(self, driver, view):
        self.driver, self._view = driver, view

    def show(self, *what, **options):
        viewer = self._view(*what, **options)
        self.driver.navigate(viewer.url)
        self.find("[data-frames]")
        return viewer

    def wait(self, condition, message=""):
        passing = (NoSuchElementException, StaleElementException)
        return Wait(self.driver, 30, 0.05, passing).until(lambda _: condition(), message=message)

    def find(self, selector):
        return self.wait(lambda: self.driver.find_element(By.CSS_SELECTOR, selector), selector)

    def expect(self, selector, text):
        words = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)", re.IGNORECASE)  # CSS sets the case
        self.wait(lambda: words.search(self.find(selector).text), f"{selector} lacks {text!r}")

    def press(self, name):
        self.find(f"button[aria-label='{name}']").click()

    def type(self, keys):
        self.driver.actions.sequence("key", "keyboard").send_keys(keys).perform()

    def pixels(self):
        self.driver.execute_async_script("requestAnimationFrame(arguments[0])")
        shot = self.driver.screenshot(self.find(".scene"), format="binary")
        return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"))


@pytest.fixture
def tab(firefox, view):
    yield Tab(firefox, view)
    with firefox.using_context("chrome"):
        errors = firefox.execute_script(CONSOLE_ERRORS)
    firefox.navigate("about:blank")
    assert not errors


def test_buttons_and_keys_play_step_and_reset(tab):
    with sc.Simulation("flock", seed=1) as sim:
        viewer = tab.show(sim)
        first = tab.pixels()
        tab.type(".")
        tab.expect("b.step", "1")
        assert (tab.pixels() != first).any()
        tab.press("Reset")
        tab.expect("b.step", "0")
        assert (tab.pixels() == first).all()
        tab.press("Play")
        tab.wait(lambda: sim.steps > 2)
        tab.press("Pause")
        tab.find("button[aria-label=Play]")
        tab.expect("b.step", str(sim.steps))
        tab.expect(".readings", "polarization")
        viewer.close()
        tab.expect("[role=alert]", "has closed")


def test_the_form_refuses_a_bad_value_and_applies_a_good_one(tab):
    viewer = tab.show("flock", seed=1)

    def enter(name, text):
        field = tab.find(f"[name={name}]")
        field.clear()
        field.send_keys(text + Keys.ENTER)

    enter("size", "-1")
    tab.expect(".app", "parameter 'size' is -1")
    enter("size", "60")
    tab.wait(lambda: viewer._session.source.sim.params.size == 60)


def test_every_kind_of_layer_is_drawn_by_webgl(tab):
    def floats(*values):
        return np.array(values, np.float32)

    layers = [
        Cells((0, 0, 4, 4), Colors(("#ff0000", "#00ff00"), np.uint8([[0], [1]])), False),
        Polygons(floats([(6, 0), (10, 0), (10, 4)]), Colors(("#0000ff",))),
        Lines(floats([(0, 6), (4, 6)]), Colors(("#000000",)), 8),
        Markers(floats((8, 8)), 2.0, Colors(("#ff0000",)), "disc", None, None),
    ]
    with sc.Simulation("hello") as sim:
        sim.paint = lambda: Canvas(bounds=(0, 0, 10, 10), layers=layers)
        tab.show(sim)
        picture = tab.pixels()
    height, width, _ = picture.shape
    scale = 0.095 * min(width, height)
    wanted = {(2, 1): RED, (2, 3): GREEN, (9, 1): BLUE, (2, 6): BLACK, (8, 8): RED}
    for (x, y), color in wanted.items():
        row, column = height / 2 - (y - 5) * scale, width / 2 + (x - 5) * scale
        assert tuple(picture[int(row), int(column)]) == color, (x, y)


def test_a_click_finds_its_agent_after_a_zoom_and_a_drag(tab):
    with sc.Simulation("flock", seed=1, params={"size": 100}, agents={"bird": 0}) as sim:
        sim.world.birds.add("bird", 2)
        sim.world.birds.place([0, 1], [(20, 20), (50, 50)])
        tab.show(sim)
        scene, actions, first = tab.find(".scene"), tab.driver.actions, tab.pixels()
        up = -17  # half of the legend's height
        actions.sequence("wheel", "wheel").scroll(0, up, 0, -200, origin=scene).perform()
        tab.wait(lambda: (tab.pixels() != first).any())
        mouse = actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(0, up, origin=scene).pointer_down()
        mouse.pointer_move(80, up + 50, origin=scene).pointer_up().click().perform()
        tab.expect(".agent", "Agent 1")


def test_the_gallery_opens_a_world_and_a_recording_plays(tab, tmp_path):
    tab.show()
    tab.find(".card").click()
    tab.find("[data-mode=live]")
    sc.run("flock", seed=1, steps=10, record=tmp_path / "run")
    tab.show(tmp_path / "run")
    tab.find(".timeline").send_keys(Keys.ARROW_RIGHT)
    tab.expect("b.step", "1")
    tab.press("Play")
    tab.expect("b.step", "10")
