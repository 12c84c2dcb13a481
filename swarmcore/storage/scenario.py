"""Reading scenario files."""

import tomllib
from pathlib import Path
from typing import Any

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.params import located

LARGEST = 64 * 2**20  # bytes
KEYS: dict[str, tuple[tuple[type, ...], str]] = {
    "world": ((str,), "a world's name in quotes"),
    "seed": ((int,), "a whole number"),
    "steps": ((int,), "a whole number"),
    "until": ((int, float), "a time"),
    "params": ((dict,), "a [params] table"),
    "agents": ((dict,), "an [agents] table of names and counts"),
}


def read_scenario(path: Path) -> dict[str, Any]:
    """The file's keys, checked. Paths among its parameters stay relative to it."""
    try:
        if path.stat().st_size > LARGEST:
            raise InputError(f"{path} is over {LARGEST >> 20} MB; keep large data in its own file")
        found = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        params = located(found.get("params", {}), path.absolute().parent)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read the scenario {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:  # a number of thousands of digits is no TOMLDecodeError
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested hundreds of levels deep; flatten it") from None
    for key, value in found.items():
        if key not in KEYS:
            raise InputError(f"{path}: {unknown('key', key, KEYS)}. Parameters go under [params]")
        if type(value) not in KEYS[key][0]:
            raise InputError(f"{path}: {key} is {value!r:.80}; give {KEYS[key][1]}")
    if "world" not in found:
        raise InputError(f'{path} names no world; start it with a line such as world = "flock"')
    return found | {"params": params}
