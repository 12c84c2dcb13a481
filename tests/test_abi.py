"""A changed .pxd or header needs a new ABI number. Run this file to record them in abi.json."""

import hashlib
import json
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
RECORD = Path(__file__).with_name("abi.json")
ABI = "swarmcore.kernel.abi"


def dotted(path):
    return ".".join(path.with_suffix("").parts).removesuffix(".__init__")


PXDS = {
    dotted(path.relative_to(root.parent)): path.read_text("utf-8")
    for root in [ROOT / "swarmcore", *ROOT.glob("plugins/*/swarmcore_*")]
    for path in root.rglob("*.pxd")
}
HEADERS = {path.name: path.read_text("utf-8") for path in (ROOT / "swarmcore").rglob("*.h")}
RERECORD = "run `python tests/test_abi.py`"

# Verbatim C, strings and directives are code. Other comments, and docstrings, are not.
CODE_OR_COMMENT = re.compile(
    r'''(cdef\ extern[^\n]*\n\s*""".*?""" | "(?!"")(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
        | \#\ *(?:cython|distutils):[^\n]*)
        | """.*?""" | \#[^\n]*''',
    re.S | re.X,
)


def code_of(source):
    lines = CODE_OR_COMMENT.sub(lambda match: match[1] or "", source).splitlines()
    return "\n".join(line.rstrip() for line in lines if line.strip())


def present():
    code = {name: code_of(source) for name, source in PXDS.items()}
    code |= {name: re.sub(r"(?s)\s*/\*.*?\*/", "", source) for name, source in HEADERS.items()}
    return {
        "abi": int(re.search(r"cdef class Abi(\d+)", PXDS[ABI])[1]),
        "pxd": {
            name: hashlib.sha256(text.encode()).hexdigest()[:16]
            for name, text in sorted(code.items())
        },
    }


def cimports(name):
    found = re.findall(r"^(?:from ([\w.]+) cimport|cimport ([\w.]+))", code_of(PXDS[name]), re.M)
    return {first or second for first, second in found} & PXDS.keys()


def test_the_number_changes_with_the_pxd_files():
    now, then = present(), json.loads(RECORD.read_text())
    assert now["abi"] == then["abi"], f"the ABI number has changed; {RERECORD}"
    changed = sorted({name for name, _ in now["pxd"].items() ^ then["pxd"].items()})
    assert not changed, (
        f"these files have changed: {', '.join(changed)}. Rename Abi{now['abi']} to "
        f"Abi{now['abi'] + 1} in swarmcore/kernel/abi.pxd, .pyx and .pyi, unless no release has "
        f"had ABI {now['abi']}; then {RERECORD}"
    )


def test_every_pxd_reaches_the_number():
    guarded = {ABI}
    while more := {name for name in PXDS.keys() - guarded if cimports(name) & guarded}:
        guarded |= more
    assert not PXDS.keys() - guarded, f"add `cimport {ABI}` to these"


def test_only_comments_are_ignored():
    plain = 'cdef extern from *:\n    """\n    #define N 1\n    """\ncdef inline f():\n    g("#a")'
    remarks = plain.replace("f():", 'f():  # it\'s "new"\n    """Doc."""\n') + "\n# The end."
    assert code_of(remarks) == code_of(plain) == plain


if __name__ == "__main__":
    RECORD.write_text(json.dumps(present(), indent=2) + "\n")
