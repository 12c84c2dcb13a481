"""The program's own script, which a new process imports without running its main block."""

import ast
import os
import sys
from collections.abc import Iterable
from multiprocessing import spawn
from pathlib import Path
from typing import Any

from swarmcore.kernel.errors import InputError

GUARD = "SWARMCORE_IMPORTING"  # set in a new process while it imports the program's script
MAIN_TESTS = ("__name__ == '__main__'", "'__main__' == __name__")


class Script:
    """A notebook, `python -c` and a script without a main block cannot be imported."""

    def __init__(self) -> None:
        main = sys.modules["__main__"]
        path, body = getattr(main, "__file__", None) or "", []
        try:
            body = ast.parse(Path(path).read_bytes()).body
        except (OSError, SyntaxError, ValueError):
            path = ""
        blocks = [n for n in body if isinstance(n, ast.If) and ast.unparse(n.test) in MAIN_TESTS]
        name = getattr(getattr(main, "__spec__", None), "name", "")
        #: What `import_script` needs. Empty if it cannot be imported.
        self.how: dict[str, Any] = {}
        if blocks and name.rpartition(".")[2] != "__main__":  # which multiprocessing passes over
            place = {"init_main_from_name": name, "init_main_from_path": os.path.abspath(path)}
            self.how = dict([next(each for each in place.items() if each[1])], sys_argv=sys.argv)
        #: The names and attributes that the main block assigns.
        self.assigned = _bound(each for block in blocks for each in block.body)
        #: The names that an import gives the same definition as they have here.
        self.defined = _bound(n for n in body if n not in blocks) - self.assigned


def _bound(statements: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in statements:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.add(node.id if isinstance(node, ast.Name) else node.attr)
        else:
            names |= _bound(ast.iter_child_nodes(node))
    return names


def import_script(how: dict[str, Any]) -> None:
    os.environ[GUARD] = "1"
    try:
        spawn.prepare(how)
    finally:
        del os.environ[GUARD]


def refuse_while_importing(what: str) -> None:
    if GUARD in os.environ:
        raise InputError(f'it starts {what}; put that under `if __name__ == "__main__":`')
