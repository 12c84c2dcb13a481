"""Writes one LLVM function as text.

Text is several times quicker to make than llvmlite's objects, and it is the key of the cache.
"""

import re
import struct
from collections.abc import Callable
from typing import NamedTuple


class Word(NamedTuple):
    """An operand: a register or a literal."""

    type: str
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def i64(value: int) -> Word:
    return Word("i64", str(int(value)))


def f64(value: float) -> Word:
    return Word("double", "0x" + struct.pack(">d", value).hex().upper())


TRUE, FALSE, NULL = Word("i1", "true"), Word("i1", "false"), Word("ptr", "null")
ZEROS = {"i1": FALSE, "i64": i64(0), "double": f64(0), "ptr": NULL}

# What may be assumed of a load or store. Memory of one kind is never reached as another.
FIXED = ", !invariant.load !0"  # it stays the same for the whole turn
COLUMN, LIST_HEAD, LIST_ITEM = (f", !tbaa !{number}" for number in (3, 5, 7))
_METADATA = """
!0 = !{}
!1 = !{!"memory"}
!2 = !{!"column", !1}
!3 = !{!2, !2, i64 0}
!4 = !{!"list head", !1}
!5 = !{!4, !4, i64 0}
!6 = !{!"list item", !1}
!7 = !{!6, !6, i64 0}
!8 = !{!"branch_weights", i32 2000, i32 1}
"""


def flag(value: object) -> Word:
    return TRUE if value else FALSE


class Block:
    def __init__(self, label: str) -> None:
        self.label = label
        self.phis: list[str] = []
        self.lines: list[str] = []


class Builder:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.size = 0  # instructions so far
        self._declarations: dict[str, None] = {}
        self._late: list[Callable[[], object]] = []
        self.entry = self.block = self.new_block()

    def new_block(self) -> Block:
        self.blocks.append(Block(f"b{len(self.blocks)}"))
        return self.blocks[-1]

    def register(self, type: str) -> Word:
        self.size += 1
        return Word(type, f"%v{self.size}")

    def do(self, text: str) -> None:
        self.block.lines.append(text)

    def emit(self, type: str, text: str) -> Word:
        result = self.register(type)
        self.block.lines.append(f"{result.text} = {text}")
        return result

    def late(self, value: Callable[[], int]) -> Word:
        """An integer that is known only once the whole function has been written."""
        self._late.append(value)
        return Word("i64", f"<<{len(self._late) - 1}>>")

    def declare(self, text: str) -> None:
        self._declarations[text] = None

    # Arithmetic

    def op(self, name: str, left: Word, right: Word) -> Word:
        return self.emit(left.type, f"{name} {left}, {right.text}")

    def compare(self, test: str, left: Word, right: Word) -> Word:
        if test == "eq" and left == right:
            return TRUE
        name = "fcmp" if left.type == "double" else "icmp"
        return self.emit("i1", f"{name} {test} {left}, {right.text}")

    def cast(self, name: str, word: Word, type: str) -> Word:
        return self.emit(type, f"{name} {word} to {type}")

    def select(self, condition: Word, yes: Word, no: Word) -> Word:
        if condition in (TRUE, FALSE) or yes == no:
            return yes if condition == TRUE else no
        return self.emit(yes.type, f"select {condition}, {yes}, {no}")

    def both(self, left: Word, right: Word) -> Word:
        if left == TRUE or right == FALSE:
            return right
        return left if right == TRUE or left == FALSE else self.op("and", left, right)

    def either(self, left: Word, right: Word) -> Word:
        if left == FALSE or right == TRUE:
            return right
        return left if right == FALSE or left == TRUE else self.op("or", left, right)

    def negate(self, word: Word) -> Word:
        return flag(word == FALSE) if word in (TRUE, FALSE) else self.op("xor", word, TRUE)

    def intrinsic(self, name: str, type: str, *arguments: Word) -> Word:
        self.declare(f"declare {type} @llvm.{name}({', '.join(each.type for each in arguments)})")
        return self.emit(type, f"call {type} @llvm.{name}({', '.join(map(str, arguments))})")

    # Memory

    def scratch(self, size: int) -> Word:
        """Reserve bytes on the stack. Each pass through a loop gets the same ones."""
        result = self.register("ptr")
        self.entry.phis.append(f"{result.text} = alloca [{size} x i8], align 8")
        return result

    def at(self, pointer: Word, index: Word | int, size: int = 1) -> Word:
        if index == 0:
            return pointer
        index = i64(index) if isinstance(index, int) else index
        return self.emit("ptr", f"getelementptr [{size} x i8], {pointer}, {index}")

    def load(self, type: str, pointer: Word, offset: int = 0, metadata: str = "") -> Word:
        return self.emit(type, f"load {type}, {self.at(pointer, offset)}{metadata}")

    def store(self, word: Word, pointer: Word, offset: int = 0, metadata: str = "") -> None:
        self.do(f"store {word}, {self.at(pointer, offset)}{metadata}")

    # Control

    def jump(self, block: Block) -> None:
        self.do(f"br label %{block.label}")

    def fork(self, condition: Word, yes: Block, no: Block, *, likely: bool = False) -> None:
        weights = ", !prof !8" if likely else ""
        self.do(f"br {condition}, label %{yes.label}, label %{no.label}{weights}")

    def phi(self, block: Block, result: Word, incoming: list[tuple[Word, Block]]) -> Word:
        sources = ", ".join(f"[{word.text}, %{source.label}]" for word, source in incoming)
        block.phis.append(f"{result.text} = phi {result.type} {sources}")
        return result

    def module(self, header: str) -> str:
        lines = [header + " {"]
        for block in self.blocks:
            lines += [f"{block.label}:", *block.phis, *block.lines]
        text = "\n".join([*lines, "}", *self._declarations, _METADATA])
        return re.sub(r"<<(\d+)>>", lambda match: str(self._late[int(match[1])]()), text)
