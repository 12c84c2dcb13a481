import sys
from types import SimpleNamespace

import pytest

import swarmcore as sc
from swarmcore_hello import Gentleman, Hello


class Other(sc.World):
    pass


def plugin(register):
    class Plugin:
        @sc.hookimpl
        def swarmcore_register(self, registry):
            register(registry)

    return Plugin()


def test_a_program_has_a_registry_of_its_own():
    registry = sc.Registry()
    registry.add_world("salon", Hello)
    registry.add_world("salon", Hello)
    registry.add_agent("sir", Gentleman)
    sim = sc.Simulation("salon", agents={"sir": 1}, registry=registry)
    assert (sim.name, sim.table()["kind"].tolist()) == ("salon", ["sir"])
    with pytest.raises(sc.InputError, match="unknown world 'salon'"):
        sc.Simulation("salon")
    with pytest.raises(sc.InputError, match="unknown world 'flock'"):
        registry.world("flock")


def test_classes_go_by_their_registered_names():
    registry = sc.Registry.installed()
    assert [registry.name_of(cls) for cls in (Hello, Other)] == ["hello", "Other"]
    assert registry.entry("agent", "bird").package == "swarmcore-sim"


@pytest.mark.parametrize(
    ("method", "name", "cls"),
    [
        ("add_world", "x", Gentleman),
        ("add_agent", "x", Hello),
        ("add_world", "a:b", Other),
        ("add_world", "", Other),
        ("add_world", "hello", Other),
    ],
)
def test_bad_entries(method, name, cls):
    with pytest.raises(sc.InputError):
        getattr(sc.Registry.installed(), method)(name, cls)


def test_a_clash_names_both_plugins_and_spares_the_rest():
    registry = sc.Registry.installed()
    registry.add_plugin(plugin(lambda registry: registry.add_world("hello", Other)), "rival")
    with pytest.raises(sc.InputError, match=r"swarmcore-sim .* and rival .* 'hello'") as caught:
        registry.world("hello")
    assert str(caught.value) in registry.problems()
    assert registry.agent("gentleman") is Gentleman


def test_a_failing_hook_leaves_no_names():
    registry = sc.Registry()
    with pytest.raises(ZeroDivisionError):
        registry.add_plugin(plugin(lambda registry: (registry.add_world("x", Other), 1 / 0)))
    with pytest.raises(sc.InputError, match="hookimpl"):
        registry.add_plugin(SimpleNamespace(swarmcore_register=print))
    assert registry.entries("world") == []


def test_a_hook_with_a_wrong_argument_is_refused_each_time():
    class Plugin:
        @sc.hookimpl
        def swarmcore_register(self, wrong):
            pass

    registry, wrong = sc.Registry(), Plugin()
    for _ in range(2):
        with pytest.raises(Exception, match="wrong"):
            registry.add_plugin(wrong)


@pytest.mark.parametrize("source", ["import no_such_library", "raise SystemExit(3)", "def f(:"])
def test_a_broken_plugin_is_named_and_the_others_work(source, tmp_path, monkeypatch):
    info = tmp_path / "aaa-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: aaa\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[swarmcore]\nbroken = aaa_broken\n")
    (tmp_path / "aaa_broken.py").write_text(source)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    registry = sc.Registry.installed()
    assert registry.world("hello") is Hello
    assert "plugin broken (aaa) failed to load" in sc.list_plugins()["problems"][0]
    with pytest.raises(sc.InputError, match=r"unknown world 'its'.*plugin broken \(aaa\)"):
        registry.world("its")
