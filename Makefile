# Each target does its own set-up in .venv, and afterwards rebuilds only what has changed.
#
#   make demo     run a conversation and a flock
#   make dev      set up all that the tests and the lint need
#   make test     test-python, test-debug, test-openmpi, test-maps, test-ants and test-wheel;
#                 K=expr picks tests of the first two
#   make test-lowest   test-python with the lowest versions that pyproject.toml allows
#   make lint     ruff, mypy, cython-lint and stubtest
#   make bench    time us beside our peers; K=expr picks benchmarks
#   make bench-maps    the same for the maps plugin
#   make pictures draw the pictures of the README and the manual again
#   make clean    remove all that was built, .venv included

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile $(PIP_OPTIONS)
# Only swarmcore itself is built without isolation. What it needs is installed apart, from a list in
# pyproject.toml, since a package that builds from source (pymetis on Arm) brings its own tools.
install-listed = $(BIN)/python -c 'import tomllib; toml = tomllib.load(open("pyproject.toml", "rb")); \
	print(*$(1), sep="\n")' > .venv/listed.txt && $(INSTALL) --requirement .venv/listed.txt
PYTEST := $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile
PICK := $(if $(K),-k "$(K)")

ROOTS := swarmcore $(wildcard plugins/*/swarmcore_*)
CYTHON := $(sort $(shell find $(ROOTS) -name '*.pyx' -o -name '*.pxd'))
# For stubtest, which checks the two compiled packages with all that they hold.
MODULES := $(sort $(shell find $(ROOTS) -name '*.pyx' | sed 's,^plugins/[^/]*/,,; s,\.pyx$$,,; s,/,.,g' \
	| sed -E 's/(model.(cells|continuous))\..*/\1/'))
COMPILED_TESTS := $(wildcard tests/kernel tests/spaces tests/model tests/cluster/test_kernels.py \
	tests/compiler/test_senses.py)
SITE := -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
BUILT := build/release/built
# The maps are a distribution of their own. They are installed apart, so only their tests see them.
MAPS := build/maps/installed
MAPS_SOURCES := $(shell find plugins/maps/src/swarmcore_maps -name '*.py' -o -name '*.py[ix]' -o -name '*.pxd')
WITH_MAPS := PYTHONPATH="$(CURDIR)/build/maps"

# The tests start hundreds of processes, and each would compile the same Python source again.
unexport SWARMCORE_DEBUG PYTHONDONTWRITEBYTECODE
test-%: export OPENBLAS_NUM_THREADS = 1
.PHONY: demo dev test test-python test-debug test-openmpi test-maps test-ants test-wheel test-lowest lint \
	bench bench-maps pictures clean

demo: $(BUILT)
	$(BIN)/swarmcore run hello
	$(BIN)/swarmcore run flock --agents bird=100000 --set size=2236 --set sight=5

dev: .venv/has-dev
	@$(MAKE) --no-print-directory $(BUILT)

# Side by side, so that no core idles. The ants come last, since the others would see them.
test: dev
	@$(MAKE) --no-print-directory --jobs 3 --output-sync test-python test-debug test-wheel test-openmpi \
		test-maps
	@$(MAKE) --no-print-directory test-ants

test-python: .venv/has-dev $(BUILT)
	$(PYTEST) $(PICK)

# The same tests on a bounds-checked copy of the packages. test_binaries.py proves which one ran.
test-debug: .venv/has-dev
	SWARMCORE_DEBUG=1 nice $(BIN)/python setup.py --quiet build --build-lib build/debug/lib
	SWARMCORE_DEBUG=1 PYTHONPATH="$(CURDIR)/build/debug/lib" PYTHONSAFEPATH=1 $(PYTEST) \
		$(if $(K),-k "test_binaries or ($(K))") tests/packaging/test_binaries.py $(COMPILED_TESTS)

# Open MPI refuses to run as root, which is what a container's user often is.
test-openmpi: .venv/openmpi/installed $(BUILT)
	OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
	PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe \
		.venv/openmpi/bin/python -m pytest -q -m open_mpi \
		tests/cluster/check_open_mpi.py tests/cluster/test_launch.py

test-maps: .venv/has-dev $(MAPS)
	$(WITH_MAPS) $(BIN)/pytest -q plugins/maps/tests
	$(WITH_MAPS) $(BIN)/stubtest --mypy-config-file pyproject.toml --allowlist stubtest-allowlist.txt \
		--ignore-unused-allowlist swarmcore_maps.roads

# The ants are a distribution of their own: they must appear when installed, and then go again.
test-ants: .venv/has-dev $(BUILT)
	$(INSTALL) --no-build-isolation ./plugins/ants
	$(BIN)/pytest -q plugins/ants/tests tests/storage/test_released.py -k ants; passed=$$?; \
		$(BIN)/python -m pip uninstall --quiet --yes swarmcore-ants && exit $$passed
	! $(BIN)/swarmcore describe ants 2>/dev/null

test-wheel: .venv/has-dev $(BUILT)
	nice $(BIN)/pytest -q tests/packaging/check_wheel.py

# In a clone of the latest commit, since it needs an environment of its own.
test-lowest:
	rm -rf build/lowest && git clone --quiet . build/lowest
	$(PYTHON) tests/packaging/lowest.py > build/lowest/lowest.txt
	$(MAKE) -C build/lowest test-python PIP_OPTIONS="--constraint lowest.txt"

lint: .venv/has-dev $(BUILT)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@echo "cython-lint"
	@PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/cython-lint $(CYTHON) $(filter %.pyx %.pxd,$(MAPS_SOURCES))
	@echo "stubtest"
	@$(BIN)/stubtest --mypy-config-file pyproject.toml --allowlist stubtest-allowlist.txt $(MODULES)

bench: .venv/has-bench .venv/has-jupedsim $(BUILT)
	$(BIN)/pytest -q benchmarks --benchmark-quiet $(PICK)

bench-maps: .venv/has-dev .venv/has-bench $(MAPS)
	$(WITH_MAPS) $(BIN)/pytest -q benchmarks/test_maps.py --benchmark-quiet $(PICK)

DRAW := $(BIN)/swarmcore render --seed 1
pictures: $(BUILT) $(MAPS)
	$(WITH_MAPS) $(DRAW) flood --until 900 --size 560 --out plugins/maps/docs/flood.png
	$(DRAW) crowd --until 10 --size 788 --out docs/images/crowd.png
	$(DRAW) plugins/crowd/swarmcore_crowd/tower.toml --until 45 --view office_3 --size 640 \
		--out docs/images/storey.png
	$(DRAW) flock --steps 80 --size 260 --out docs/images/flock.png
	$(DRAW) schelling --steps 30 --size 260 --out docs/images/schelling.png
	$(DRAW) virus --steps 30 --size 260 --out docs/images/virus.png
	rm -rf build/epidemic
	$(BIN)/swarmcore sweep virus --vary infection=0.05,0.1,0.4 --replicates 20 --seed 1 \
		--record-every 1 --out build/epidemic
	$(BIN)/swarmcore plot build/epidemic --metrics infected --out docs/images/bands.png

clean:
	rm -rf .venv build plugins/*/build dist *.egg-info
	find $(ROOTS) -name '*.so' -delete

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or \
		sys.exit("swarmcore needs Python 3.11 or newer; try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# Cython and setuptools go by the dates of sources alone, so new flags need a clean start.
build/configured: setup.py
	@rm -rf build && mkdir build && touch $@

.venv/installed: pyproject.toml build/configured | $(BIN)/python
	@echo "Installing and compiling swarmcore. The first time takes a minute or two."
	@$(call install-listed,toml["build-system"]["requires"] + toml["project"]["dependencies"])
	@$(INSTALL) --no-build-isolation --no-deps --editable .
	@touch $@

.venv/has-dev .venv/has-bench: .venv/has-%: .venv/installed
	@echo "Installing the extra '$*'."
	@$(call install-listed,toml["project"]["optional-dependencies"]["$*"])
	@touch $@

# Its files have the names of MPICH's, so it gets an environment of its own, which sees ours.
.venv/openmpi/installed: .venv/has-dev
	$(BIN)/python -m venv --without-pip $(@D)
	$(BIN)/python -m pip --python $(@D)/bin/python install --quiet --disable-pip-version-check "openmpi>=5"
	echo "import site; site.addsitedir('$$($(BIN)/python $(SITE))')" > "$$($(@D)/bin/python $(SITE))/dev.pth"
	@touch $@

# On Arm this builds from source, for some minutes. If it fails, the other benchmarks still run.
.venv/has-jupedsim: .venv/has-bench
	-$(INSTALL) --no-deps jupedsim==1.4.2 && touch $@

$(BUILT): .venv/installed $(CYTHON) swarmcore/kernel/platform.h
	$(BIN)/python setup.py --quiet build_ext --inplace
	@touch $@

$(MAPS): .venv/has-dev $(BUILT) $(MAPS_SOURCES) plugins/maps/pyproject.toml plugins/maps/setup.py
	@rm -rf $(@D)
	$(INSTALL) --no-build-isolation --no-deps --target $(@D) ./plugins/maps
	@touch $@
