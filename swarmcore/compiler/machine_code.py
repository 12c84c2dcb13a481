"""From LLVM text to machine code in this process, through a cache on disk.

A file of the cache is named by a hash of the text and of what builds it, and begins with a hash of
its own content. One that is damaged is built again. A cache that cannot be written is done without.
"""

import contextlib
import functools
import hashlib
import importlib.util
import os
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

MOST_FILES = 2000  # of some kilobytes each; beyond, the older half goes
_HASH_SIZE = hashlib.sha256().digest_size


class MachineCode(NamedTuple):
    address: int
    owner: object  # the memory is freed with it


@functools.cache
def is_available() -> bool:
    return importlib.util.find_spec("llvmlite") is not None


def is_started() -> bool:
    return "llvmlite.binding" in sys.modules


def is_cached(text: str) -> bool:
    """It can tell without loading LLVM."""
    with contextlib.suppress(OSError, RuntimeError):
        return any(_folder().glob(f"{_stem(text)}-*.kernel"))
    return False


def _folder() -> Path:
    if named := os.environ.get("SWARMCORE_CACHE"):
        return Path(named)
    import platformdirs

    return platformdirs.user_cache_path("swarmcore")


def _stem(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@functools.cache
def _llvm() -> tuple[Any, dict[str, Any], str]:
    """The library, the options of its target machine, and a name for what those build."""
    import llvmlite  # type: ignore[import-untyped]
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    options = {"cpu": binding.get_host_cpu_name(), "opt": 2, "jit": True}
    with contextlib.suppress(RuntimeError):  # some systems do not tell
        options["features"] = binding.get_host_cpu_features().flatten()
    built_by = repr([llvmlite.__version__, binding.get_process_triple(), options])
    return binding, options, _stem(built_by)[:12]


def _target_machine() -> Any:
    binding, options, _ = _llvm()
    return binding.Target.from_triple(binding.get_process_triple()).create_target_machine(**options)


def _build(text: str) -> bytes:
    """No fast-math flag is ever set, so LLVM neither reorders nor fuses operations on floats."""
    binding, machine = _llvm()[0], _target_machine()
    with binding.create_context() as context, binding.parse_assembly(text, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        tuning = binding.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = tuning.slp_vectorization = False
        passes = binding.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
        return bytes(machine.emit_object(module))


def _read(path: Path) -> bytes | None:
    content = path.read_bytes()
    digest, code = content[:_HASH_SIZE], content[_HASH_SIZE:]
    return code if digest == hashlib.sha256(path.name.encode() + code).digest() else None


def _write(path: Path, code: bytes) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    files = list(path.parent.glob("*.kernel"))
    if len(files) >= MOST_FILES:
        for old in sorted(files, key=os.path.getmtime)[: MOST_FILES // 2]:
            old.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        whole = Path(scratch, "kernel")
        whole.write_bytes(hashlib.sha256(path.name.encode() + code).digest() + code)
        whole.replace(path)


@functools.lru_cache(maxsize=256)
def load(text: str) -> MachineCode:
    """The function `turn` of a module."""
    binding, _, built_by = _llvm()
    name, code = f"{_stem(text)}-{built_by}.kernel", None
    with contextlib.suppress(OSError, RuntimeError):  # the latter if there is no home folder
        code = _read(_folder() / name)
    if code is None:
        code = _build(text)
        with contextlib.suppress(OSError, RuntimeError):
            _write(_folder() / name, code)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return MachineCode(engine.get_function_address("turn"), engine)
