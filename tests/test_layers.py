"""A part imports only parts listed above it, and a plugin only the public API.

Import linters skip Cython, so this reads the import statements of all three kinds of source.
"""

import collections
import graphlib
import re
from pathlib import Path

import pytest

import swarmcore

ROOT = Path(__file__).parent.parent
LAYERS = [
    "kernel",
    "canvas",
    # These need only a canvas.
    "render.drawing render.fonts render.layers render.raster render.text",
    "spaces",
    "model",
    "compiler",
    "journeys",
    "storage",
    "cluster",
    "model.cells model.continuous",  # the built-in spaces, which no part before them knows
    "adapters translating",  # for the authors of spaces
    "runtime",
    "render",
    "tools",
    "testing",
    "viewer",
    "rl",
    "cli __main__",
]
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts.split()}
# The package's own names come from as far down as the runtime.
PACKAGE_LEVEL = LEVELS["runtime"] + 0.5
PUBLIC_PACKAGES = {
    f"swarmcore.{name}" for name in ("adapters", "cli", "journeys", "testing", "translating")
}
MOST_MODULES = 20  # in one folder

FOR_TYPE_CHECKERS = re.compile(r"^if TYPE_CHECKING:\n(?:(?:    .*)?\n)+", re.M)
TEXT = re.compile(r'''""".*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*''', re.S)
IMPORT = re.compile(r"(?:^|[:;])[ \t]*(?:from +([\w.]+) +)?(c?import)\b *(\([^)]*\)|[^;\n]*)", re.M)


def sources(*folders):
    paths = (path for folder in folders for path in folder.rglob("*"))
    return sorted(path for path in paths if path.suffix in {".py", ".pyx", ".pxd"})


def code_of(source):
    return FOR_TYPE_CHECKERS.sub("", TEXT.sub("", source)).replace("\\\n", " ")


def imports(source, package):
    """(keyword, absolute dotted name, local name) for everything that a source imports."""
    for module, keyword, names in IMPORT.findall(code_of(source)):
        if dots := len(module) - len(module.lstrip(".")):
            module = ".".join([*package[: len(package) - dots + 1], module[dots:]]).rstrip(".")
        for words in filter(None, map(str.split, names.strip("()").split(","))):
            yield keyword, f"{module}.{words[0]}".lstrip("."), words[-1]


def part_of(names):
    """Of a dotted name below `swarmcore`, given as a list."""
    return next((part for n in (2, 1) if (part := ".".join(names[:n])) in LEVELS), None)


def upward_imports(source, package, part):
    found = []
    for _, name, _ in imports(source, package):
        top, *rest = name.split(".")
        level = LEVELS.get(part_of(rest), PACKAGE_LEVEL)
        if top.startswith("swarmcore_") or (top == "swarmcore" and level > LEVELS[part]):
            found.append(name)
    return found


def private_imports(source, package):
    public = {"swarmcore", *PUBLIC_PACKAGES, *(f"swarmcore.{n}" for n in swarmcore.__all__)}
    found = []
    for keyword, name, alias in imports(source, package):
        if name.split(".")[0] != "swarmcore":
            continue
        if keyword == "cimport":
            path = ROOT.joinpath(*name.split("."))
            modules = path, path.parent, path / "__init__", path.parent / "__init__"
            if not any(module.with_suffix(".pxd").exists() for module in modules):
                found.append(name)
        elif name == "swarmcore":
            used = re.findall(rf"(?<![\w.]){alias}\.(\w+)", IMPORT.sub("", code_of(source)))
            found += [f"swarmcore.{n}" for n in used if f"swarmcore.{n}" not in public]
        elif name not in public and name.rpartition(".")[0] not in PUBLIC_PACKAGES:
            found.append(name)
    return found


def test_parts_import_only_parts_above_them():
    faults = {}
    for path in sources(ROOT / "swarmcore"):
        names = path.relative_to(ROOT).with_suffix("").parts
        if names[1] != "__init__":
            part = part_of(names[1:])
            assert part, f"give {names[1]} a place in LAYERS"
            if found := upward_imports(path.read_text("utf-8"), names[:-1], part):
                faults[str(path.relative_to(ROOT))] = found
    assert not faults


def modules():
    """The dotted name of each module of the core and the plugins, with its files."""
    found = collections.defaultdict(list)
    for root in [ROOT / "swarmcore", *PLUGINS]:
        for path in sources(root):
            name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
            found[name.removesuffix(".__init__")].append(path)
    return found


def test_no_modules_import_each_other_in_a_circle():
    known, needs = modules(), collections.defaultdict(set)
    for name, paths in known.items():
        for path in paths:
            package = name.split(".")[: None if path.stem == "__init__" else -1]
            for _, used, _ in imports(path.read_text("utf-8"), package):
                needs[name].add(used if used in known else used.rpartition(".")[0])
        needs[name] = needs[name] & known.keys() - {name}
    graphlib.TopologicalSorter(needs).prepare()


def test_no_module_of_ours_is_imported_by_a_string():
    for paths in modules().values():
        for path in paths:
            assert not re.search(r"import_module\(f?.swarmcore", path.read_text("utf-8")), path


def test_no_folder_is_crowded():
    counts = collections.Counter(
        paths[0].parent for paths in modules().values() if paths[0].stem != "__init__"
    )
    assert not {folder for folder, count in counts.items() if count > MOST_MODULES}


PLUGINS = sorted(path.parent for path in ROOT.glob("plugins/**/swarmcore_*/__init__.py"))


@pytest.mark.parametrize("plugin", PLUGINS, ids=lambda path: path.name)
def test_plugin_imports_only_the_public_api(plugin):
    for path in sources(plugin):
        package = path.relative_to(plugin.parent).parts[:-1]
        assert not private_imports(path.read_text("utf-8"), package), path


@pytest.mark.parametrize(
    ("source", "allowed"),
    [
        ("from swarmcore.kernel.pool cimport Pool", True),
        ("from . import plan", True),
        ('"""\nimport swarmcore.model\n"""  # import swarmcore.cli', True),
        ("from swarmcore.model.table cimport Values", False),
        ("cimport numpy, swarmcore.model.table as table", False),
        ("from swarmcore import (\n    kernel,  # (fine)\n    model,\n)", False),
        ("def later():\n    from ..model import world", False),
        ("import swarmcore as sc", False),
        ("import swarmcore_flock", False),
    ],
)
def test_upward_imports_are_noticed(source, allowed):
    assert bool(upward_imports(source, ("swarmcore", "spaces"), "spaces")) != allowed


@pytest.mark.parametrize(
    ("source", "allowed"),
    [
        ("import swarmcore as sc\nsc.World", True),
        ("from swarmcore.journeys import Journey", True),
        ("from swarmcore.testing import Scene, check_world", True),
        ("from swarmcore.testing.checks import CHECKS", False),
        ("from swarmcore.model.turn cimport Turn", True),
        ("import swarmcore as sc\nsc.model.world.World", False),
        ("from swarmcore import kernel", False),
        ("from swarmcore.model.turn import Turn", False),
        ("from swarmcore.model.world cimport World", False),
    ],
)
def test_private_imports_are_noticed(source, allowed):
    assert bool(private_imports(source, ("swarmcore_flock",))) != allowed
