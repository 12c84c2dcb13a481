import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import swarmcore as sc


@pytest.fixture
def scene():
    """Make a simulation with one population, `sim.world.folk`, of `count` agents.

    `agent` is a class, or the function to use as a Python agent's update(self, actions).
    """

    def make(agent, actions, space=None, *, count=1, at=None, columns=None, seed=1, threads=1,
             setup=None, **options):  # fmt: skip
        if not isinstance(agent, type | dict):
            agent = type("Scripted", (sc.Agent,), {"update": agent})
        cast = agent if isinstance(agent, dict) else {agent: count if at is None else len(at)}

        class Scene(sc.World):
            def setup(self):
                self.folk = self.add_population("folk", actions, space, **options)
                if setup is not None:
                    setup(self)

            def populate(self):
                for cls, number in cast.items():
                    self.folk.add(cls, number)
                if at is not None:
                    self.folk.place(self.folk.ids, at)
                for name, values in (columns or {}).items():
                    self.folk[name] = values

        return sc.Simulation(Scene, seed=seed, threads=threads, registry=sc.Registry())

    return make


BUILD = """
import swarmcore
from Cython.Build import cythonize
from setuptools import Extension, setup

module = Extension("probes", ["probes.pyx"], extra_compile_args=["-O0", "-g0", "-ffp-contract=off"])
setup(ext_modules=cythonize([module], include_path=[{include!r}], quiet=True))
"""


@pytest.fixture(scope="session")
def probes(tmp_path_factory):
    """The compiled agents of probes.pyx, built as a third party would build them."""
    folder = tmp_path_factory.mktemp("probes")
    shutil.copy(Path(__file__).with_name("probes.pyx"), folder)
    (folder / "setup.py").write_text(BUILD.format(include=sc.get_include()))
    subprocess.run([sys.executable, "setup.py", "-q", "build_ext", "-i"], cwd=folder, check=True)
    spec = importlib.util.spec_from_file_location("probes", next(folder.glob("probes.*.so")))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
