"""The libraries of the extra `study`, which are imported when they are first needed."""

import importlib
from typing import Any

from swarmcore.kernel.errors import InputError

PACKAGES = {"matplotlib": "Matplotlib", "optuna": "Optuna", "SALib": "SALib"}


def library(module: str, purpose: str) -> Any:
    """`purpose` starts the error's sentence, as in "a plot"."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs {PACKAGES[package]} ({error}); run `pip install '.[study]'` in "
            f"swarmcore's source folder, or `pip install {package}`"
        ) from None
