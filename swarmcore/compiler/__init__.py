"""Compiles the turn of a plain Python agent to machine code, with the interpreter's results.

The compiler walks the syntax tree of `update` and of all that it calls, with a symbolic value for
each variable, and writes LLVM code as it goes. It accepts a closed list of constructs. At any other
it writes a *stop*: a turn that gets there is undone, and played again by the interpreter. So is one
that would raise, overflow, or meet a value of a type that was not foreseen.

    core/      symbolic values, control flow, and the writing of LLVM code
    language/  Python's statements, expressions, containers and built-in functions
    engine/    the agent, its actions, its draws and its queries; each space adds a translation
    program    one whole translation; machine_code builds it; policy says when
"""
