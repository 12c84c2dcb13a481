"""Compile the road network against the installed swarmcore."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

try:
    import swarmcore
except ModuleNotFoundError:
    raise SystemExit(
        "This build needs to see swarmcore. Install that first, with its extra `compile`, and "
        "then this package with `pip install --no-build-isolation`."
    ) from None

extensions = [
    Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        [source.as_posix()],
        # Fused multiply-adds would make a result depend on how a loop happened to be compiled.
        extra_compile_args=["-O3", "-g0", "-ffp-contract=off", "-Wno-unused-function"],
    )
    for source in sorted(Path("src").rglob("*.pyx"))
]
setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/c",
        include_path=[swarmcore.get_include(), "src"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "auto_pickle": False,
            "annotation_typing": False,
        },
        quiet=True,
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
