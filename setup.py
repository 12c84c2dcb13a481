"""Find the packages and Cython modules of the core and of the bundled plugins."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

DEBUG = os.environ.get("SWARMCORE_DEBUG") == "1"
# Checked binaries get a folder of their own, or a later release build would reuse them.
BUILD = "build/debug" if DEBUG else "build/release"
JOBS = os.cpu_count() or 1
ROOTS = [Path("swarmcore"), *sorted(Path("plugins").glob("*/swarmcore_*"))]

# Fused multiply-adds would make a result depend on how a loop happened to be compiled.
FLAGS = ["-ffp-contract=off", "-fno-math-errno", *(["-O1"] if DEBUG else ["-O3", "-g0"])]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": DEBUG,
    "initializedcheck": DEBUG,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "annotation_typing": False,
}


def dotted(path: Path, root: Path) -> str:
    return ".".join(path.relative_to(root.parent).with_suffix("").parts)


packages = [dotted(init.parent, root) for root in ROOTS for init in root.rglob("__init__.py")]
extensions = [
    Extension(
        dotted(source, root),
        [source.as_posix()],
        extra_compile_args=FLAGS,
        define_macros=[("SWARMCORE_DEBUG", "1")] if DEBUG else [],
    )
    for root in ROOTS
    for source in sorted(root.rglob("*.pyx"))
]

setup(
    packages=packages,
    package_dir={root.name: root.as_posix() for root in ROOTS},
    package_data={"": ["*.pxd", "*.pyi", "py.typed", "*.toml", "*.wkt"]},
    include_package_data=False,
    ext_modules=cythonize(
        extensions,
        build_dir=f"{BUILD}/c",
        compiler_directives=DIRECTIVES,
        include_path=[root.parent.as_posix() for root in ROOTS],
        nthreads=JOBS if os.uname().sysname == "Linux" else 0,  # it needs a forking platform
    ),
    options={"build": {"build_base": BUILD}, "build_ext": {"parallel": JOBS}},
)
