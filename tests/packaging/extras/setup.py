from Cython.Build import cythonize
from setuptools import Extension, setup

import swarmcore

# A real plugin would say -O3; this one is compiled on every run of the tests.
swift = Extension(
    "extras.swift", ["extras/swift.pyx"], extra_compile_args=["-O0", "-ffp-contract=off"]
)
setup(packages=["extras"], ext_modules=cythonize([swift], include_path=[swarmcore.get_include()]))
