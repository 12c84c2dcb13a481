"""`--compile`: a Python agent's turn as generated Cython, with the results of the original.

The functions that a turn calls are copied: `update`, the world's actions, and their helpers. In the
copies, what is sure to be a float is a C double, the world's columns are read in place, and a loop
over neighbours makes no objects. All else stays a Python object, so integers cannot overflow. Each
copy first checks what was assumed about its arguments, and calls the original if that is not so.
"""

from swarmcore.model.engine import Engine, Kind
from swarmcore.tools.compiler.building import load
from swarmcore.tools.compiler.program import Program


def compile_kind(engine: Engine, kind: Kind) -> None:
    """From now on, this Python kind takes its turns in compiled code."""
    program = Program(engine, kind)
    update, rule = program.entry_points()
    module = load(program.text(), [each.function for each in program.sources])
    functions = module.bind(program.constants)
    kind.update = functions[update]
    if rule is not None:
        kind.before_turn = functions[rule]
