"""Files open after classes have moved and private methods have been renamed, ours or a user's."""

import json
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path
from types import ModuleType

import pytest

import swarmcore as sc
from swarmcore.journeys import Journeys
from swarmcore.model.snapshot.class_names import find_class, path_of
from swarmcore.model.snapshot.decoder import FITS
from swarmcore.model.snapshot.old_versions import EVENTS, migrate
from swarmcore.render.replay import Replay

HERE = Path(__file__).parent
FIXTURES = HERE / "fixtures"
# What fixtures/shop.py printed with commit 92631fa, as it wrote shop-1.ckpt.
SHOP_DIGESTS = ["bd350aff105c74f4eb84434b6d9e1bce", "70bc729a44022e2016dd68eeed04e3cf"]
GO_ON = """
import sys, swarmcore as sc, store.world
sim = sc.load(sys.argv[1])
print(sim.digest())
sim.run(steps=5)
print(sim.digest())
"""


@pytest.mark.parametrize("version", [1, 3])
def test_a_script_has_become_a_package(version, tmp_path):
    source = (FIXTURES / "shop.py").read_text()
    parts, start, world = source.partition("class Shop(")
    (tmp_path / "store").mkdir()
    (tmp_path / "store" / "__init__.py").touch()
    (tmp_path / "store" / "parts.py").write_text(parts)
    (tmp_path / "store" / "world.py").write_text("from store.parts import *\n" + start + world)
    command = [sys.executable, "-c", GO_ON, FIXTURES / f"shop-{version}.ckpt"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120)
    assert done.stdout.split() == SHOP_DIGESTS, done.stderr


def test_a_new_file_has_none_of_our_modules_or_private_methods(tmp_path, define):
    shop = define("shop", (FIXTURES / "shop.py").read_text())
    sim = sc.Simulation(shop.Shop, seed=1)
    sim.run(steps=2)
    sim.save(tmp_path / "a")
    with zipfile.ZipFile(tmp_path / "a") as archive:
        text = archive.read("state.json").decode()
    assert '"swarmcore:Look"' in text and '"swarmcore.journeys:Transition"' in text
    assert "swarmcore.model" not in text and "swarmcore.spaces" not in text
    assert all(f'"{name}"]' in text for name in EVENTS.values())
    assert {name for name in EVENTS if f'"{name}"' in text} == {"_arrive", "_ring"}  # the shop's


@pytest.mark.parametrize("version", [1, 3])
def test_our_methods_may_be_renamed(version, define, monkeypatch):
    shop = define("shop", (FIXTURES / "shop.py").read_text())

    class Refactored(Journeys):
        pass

    for name in ("arrive", "serve", "go_on"):
        method = next(m for m in methods_of(Journeys) if m.stored_as == f"journeys.{name}")
        monkeypatch.setattr(Refactored, f"renamed_{name}", method, raising=False)
        monkeypatch.setattr(Refactored, method.__name__, None)
        monkeypatch.setattr(method, "__name__", f"renamed_{name}")
    shop.Journeys = Refactored
    sim = sc.load(FIXTURES / f"shop-{version}.ckpt", world=shop.Shop)
    assert sim.digest() == SHOP_DIGESTS[0] == sim.fork().digest()


def methods_of(cls):
    return [m for base in cls.__mro__ for m in vars(base).values() if hasattr(m, "stored_as")]


@pytest.fixture
def define(monkeypatch):
    """Make a module, in place of any of its name. Its classes are lost once it is gone."""

    made = []

    def lose(names):
        for module in made:
            for cls in vars(module).values():
                if isinstance(cls, type) and cls.__module__ in names:
                    cls.__module__ = "lost"  # as in a later process, which never defined it

    def run(name, source=""):
        lose({name})
        monkeypatch.setitem(sys.modules, name, module := ModuleType(name))
        made.append(module)
        exec("import dataclasses, swarmcore as sc\n" + source, vars(module))
        return module

    yield run
    lose({module.__name__ for module in made})


PARCEL = "@dataclasses.dataclass\nclass Parcel:\n    weight: int\n"
COURIER = "class Courier(sc.Agent[sc.Actions]):\n    def update(self, actions): pass\n"
POST = """
class PostOffice(sc.World):
    def setup(self):
        self.staff = self.add_population("staff", sc.Actions)
"""


def registry_of(world, agent):
    registry = sc.Registry()
    registry.add_world("post", world)
    registry.add_agent("courier", agent)
    return registry


@pytest.fixture
def saved(define, tmp_path):
    """A checkpoint that names three classes of the module `before`, which has lost them."""
    before = define("before", PARCEL + COURIER + POST)
    registry = registry_of(before.PostOffice, before.Courier)
    sim = sc.Simulation("post", agents={"courier": 2}, registry=registry)
    sim.world.parcel = before.Parcel(3)
    sim.record(tmp_path / "run").close()
    sim.save(tmp_path / "a")
    define("before")
    return tmp_path / "a"


def test_a_class_that_no_module_holds_comes_before_its_namesakes(define):
    other, made = define("other", COURIER), type("Courier", (sc.Agent,), {"update": print})
    assert other.Courier.__qualname__ == made.__qualname__
    assert find_class(path_of(made), FITS["agent class"]) is made


def assert_made_of(sim, world, agent, parcel):
    assert type(sim.world) is world and sim.world.parcel == parcel(3)
    assert sim.world.staff.is_kind(agent).tolist() == [True, True]
    sim.reset()
    assert sim.world.staff.is_kind(agent).tolist() == [True, True]


def test_each_class_has_moved_to_a_module_of_its_own(saved, define):
    a, b, c = define("a", POST), define("b", COURIER), define("c", PARCEL)
    assert_made_of(sc.load(saved), a.PostOffice, b.Courier, c.Parcel)


def test_registered_classes_may_be_renamed_too(saved, define):
    new = define("new", PARCEL + (COURIER + POST).replace("class ", "class New"))
    define("namesakes", COURIER + POST)
    registry = registry_of(new.NewPostOffice, new.NewCourier)
    assert_made_of(sc.load(saved, registry=registry), new.NewPostOffice, new.NewCourier, new.Parcel)
    assert Replay(saved.with_name("run"), registry).note is None


def test_an_agent_has_moved_to_another_plugin(saved, define):
    new, plugin = define("new", PARCEL + POST), define("swarmcore_couriers", COURIER)
    sim = sc.load(saved, registry=registry_of(new.PostOffice, plugin.Courier))
    assert_made_of(sim, new.PostOffice, plugin.Courier, new.Parcel)


def test_an_alias_leads_to_a_renamed_class(saved, define):
    new = define("new", PARCEL.replace("Parcel", "Packet") + COURIER + POST)
    define("before").Parcel = new.Packet
    assert_made_of(sc.load(saved), new.PostOffice, new.Courier, new.Packet)


def test_namesakes_are_an_error_until_the_world_imports_one(saved, define):
    new, _, b = define("new", COURIER + POST), define("a", PARCEL), define("b", PARCEL)
    with pytest.raises(sc.InputError, match="a:Parcel or b:Parcel; import the right one in new"):
        sc.load(saved)
    new.Parcel = b.Parcel
    assert_made_of(sc.load(saved), new.PostOffice, new.Courier, b.Parcel)


def test_a_namesake_in_the_same_package_is_nearer(saved, define):
    new, _, near = define("new", COURIER + POST), define("a", PARCEL), define("before.a", PARCEL)
    assert_made_of(sc.load(saved), new.PostOffice, new.Courier, near.Parcel)


def test_a_namesake_of_another_sort_or_in_a_library_does_not_count(saved, define):
    define("new", COURIER + POST + "class Parcel: pass")
    define("library", PARCEL).__file__ = "/lib/site-packages/library.py"
    with pytest.raises(sc.InputError, match="needs the class before:Parcel"):
        sc.load(saved)


def test_a_module_on_the_disk_is_neither_imported_nor_replaced(saved, define, monkeypatch):
    saved.with_name("before.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(saved.parent)
    monkeypatch.delitem(sys.modules, "before")
    new = define("new", COURIER + POST)
    define("other", PARCEL)
    with pytest.raises(sc.InputError, match="before:Parcel; import its module first"):
        sc.load(saved, registry=registry_of(new.PostOffice, new.Courier))


def test_a_version_1_agent_gets_the_name_of_its_kind():
    state = {"kinds": ["list", ["tuple", "courier#2", ["agent class", "gone:Gone"], None]]}
    migrate(state)
    assert state["kinds"][1][2] == ["agent class", "gone:Gone", "courier"]


RELEASED = json.loads((FIXTURES / "released-1" / "classes.json").read_text())
listing = runpy.run_path(str(HERE / "released_classes.py"))
# Internals that are gone, and that no model's state could hold.
GONE = {
    "swarmcore.cluster.fields:SpreadField",  # parts, which are stored by their names
    "swarmcore.cluster.links:SpreadLinks",
    "swarmcore.model.cell_habitat:CellHabitat",  # indexes, of which only the state is stored
    "swarmcore.model.continuous_habitat:ContinuousHabitat",
    "swarmcore.model.habitat:Habitat",
    "swarmcore.model.habitats:Support",  # these hold what cannot be saved
    "swarmcore.model.stage:Stage",
    "swarmcore.tools.sweep_plan:Setting",
    "swarmcore.tools.sweep_results:SweepResult",
    "swarmcore.journeys.description:Journey",  # stored as the tuple that its dump() gives
    "swarmcore.cluster.launcher.environment:Place",  # tools that stand outside a model
    "swarmcore.canvas.canvas:Canvas",
    "swarmcore.canvas.geometry:Mesh",
    "swarmcore.render.drawing:Key",
    "swarmcore.render.files:Target",
    "swarmcore.render.replay:Frame",
    "swarmcore.render.stand_ins:Kind",
    "swarmcore.render.stand_ins:Recorded",
    "swarmcore.testing.course:Course",
    "swarmcore.testing.frames:Frame",
    "swarmcore.viewer.source:Look",
    "swarmcore.tools.compiler.inference:Is",  # inside the former compiler
    "swarmcore_crowd.jupedsim.models:_RepulsionParameters",  # only a base of others
}


@pytest.fixture(scope="module")
def every_module():
    """So that each class meets all of its namesakes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(HERE.parent.parent / "plugins" / "ants" / "src")
        list(listing["modules"](listing["PLUGINS"].split()))


@pytest.mark.usefixtures("every_module")
def test_every_class_of_the_release_is_found():
    faults = {}
    for path, (tag, fields) in RELEASED.items():
        migrate({"value": (tree := [tag, path])})
        cls = find_class(tree[1], FITS.get(tag, lambda cls: issubclass(cls, sc.World)))
        if path not in GONE and (cls is None or listing["fields_of"](cls) != fields):
            faults[path] = tag, cls and path_of(cls)
    assert not faults, f"list each renamed class in old_versions.CLASSES: {faults}"
