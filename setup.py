"""Find the packages and Cython modules of the core and of the bundled plugins."""

import compileall
import gc
import multiprocessing
import os
import sys
from pathlib import Path

if sys.platform == "win32":
    sys.exit(
        "swarmcore does not build on Windows itself; install it inside WSL, the Windows Subsystem "
        "for Linux (`wsl --install`)"
    )

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build import build
from setuptools.command.build_ext import build_ext

DEBUG = os.environ.get("SWARMCORE_DEBUG") == "1"
# Checked binaries get a folder of their own, or a later release build would reuse them.
BUILD = "build/debug" if DEBUG else "build/release"
JOBS = os.cpu_count() or 1
# Cython's workers would run this file again if they were spawned.
FORKS = multiprocessing.get_start_method() == "fork"
ROOTS = [Path("swarmcore"), *sorted(Path("plugins").glob("*/swarmcore_*"))]
# Cython's own support code, compiled once here instead of in every module. It saves a third.
SUPPORT = "swarmcore.kernel._cython"

# Fused multiply-adds would make a result depend on how a loop happened to be compiled.
FLAGS = ["-ffp-contract=off", "-fno-math-errno", "-Wno-unused-function"]
FLAGS += ["-O0", "-g1"] if DEBUG else ["-O3", "-g0"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": DEBUG,
    "initializedcheck": DEBUG,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "annotation_typing": False,
    "show_performance_hints": not DEBUG,
}


def dotted(path: Path, root: Path) -> str:
    return ".".join(path.relative_to(root.parent).with_suffix("").parts)


class Build(build):
    def run(self) -> None:
        # Keep only the binaries of earlier builds, or a deleted module would still be shipped.
        if Path(self.build_lib).is_relative_to(BUILD):
            binaries = set(map(Path, self.get_finalized_command("build_ext").get_outputs()))
            for path in set(Path(self.build_lib).rglob("*.*")) - binaries:
                if path.is_file():
                    path.unlink()
        super().run()


class BuildExtensions(build_ext):
    def run(self) -> None:
        if DEBUG and self.inplace:
            raise SystemExit(
                "SWARMCORE_DEBUG=1 would leave slow binaries among the sources; "
                "use `make test-debug`, or install without -e"
            )
        self.parallel = self.parallel or JOBS  # an editable install would drop it from `options`
        if self.editable_mode:
            self.reuse_binaries()
            self.expose_plugins()
        super().run()
        if self.inplace or self.editable_mode:
            self.remove_orphans()
            # As pip does for an ordinary install. Where Python may not write bytecode itself,
            # loading the compiler would take ten times as long.
            for root in ROOTS:
                compileall.compile_dir(root, quiet=1)

    def remove_orphans(self) -> None:
        """The binary of a module that has moved would go on being imported."""
        for binary in (path for root in ROOTS for path in root.rglob("*.so")):
            name = binary.name.partition(".")[0]
            if not (binary.with_name(f"{name}.pyx").exists() or SUPPORT.endswith(f".{name}")):
                binary.unlink()

    def reuse_binaries(self) -> None:
        """`pip install -e` would compile everything each time, in a folder that it then deletes."""
        usual = build(self.distribution)
        usual.build_base = BUILD
        usual.finalize_options()
        self.build_lib = usual.build_platlib

    def expose_plugins(self) -> None:
        """Cython seeks a plugin's .pxd on sys.path, and is blind to an editable's import hook."""
        site = Path(self.get_finalized_command("install").install_lib)
        folders = "".join(f"{root.parent.resolve()}\n" for root in ROOTS[1:])
        (site / "swarmcore_sim_plugins.pth").write_text(folders)


# The two built-in spaces have an __init__.pyx, which Cython agents cimport by the package's name.
inits = [(init, root) for root in ROOTS for init in root.rglob("__init__.py*")]
packages = sorted({dotted(init.parent, root) for init, root in inits if init.stem == "__init__"})
extensions = [
    Extension(
        dotted(source, root),
        [source.as_posix()],
        depends=["swarmcore/kernel/platform.h"],
        extra_compile_args=FLAGS,
        define_macros=[("SWARMCORE_DEBUG", "1")] if DEBUG else [],
    )
    for root in ROOTS
    for source in sorted(root.rglob("*.pyx"))
]
extensions.append(Extension(SUPPORT, [], extra_compile_args=FLAGS))

gc.set_threshold(200_000, 50, 100)  # or Cython spends a third of its time looking for garbage
setup(
    cmdclass={"build": Build, "build_ext": BuildExtensions},
    packages=packages,
    package_dir={root.name: root.as_posix() for root in ROOTS},
    package_data={
        "": ["*.pxd", "*.h", "*.pyi", "py.typed", "*.toml", "*.wkt"],
        "swarmcore.tools.scaffold": ["templates/*"],
        "swarmcore.viewer": ["page/*"],
        "swarmcore_crowd.report": ["templates/*"],
    },
    include_package_data=False,
    ext_modules=cythonize(
        extensions,
        build_dir=f"{BUILD}/c",
        compiler_directives=DIRECTIVES,
        include_path=[root.parent.as_posix() for root in ROOTS],
        nthreads=JOBS if FORKS else 0,
        quiet=True,
        shared_utility_qualified_name=SUPPORT,
    ),
    options={"build": {"build_base": BUILD}},
)
