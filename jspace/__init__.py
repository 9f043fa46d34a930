"""Preregistered experiments whose results a stranger can check.

The names in `__all__` are the whole public API. Every submodule is internal.
"""

import importlib.util
from typing import TYPE_CHECKING

from jspace.errors import InputError, JspaceError, RunError
from jspace.version import __version__

if TYPE_CHECKING:
    from jspace.api import (
        Audit,
        Results,
        Sealed,
        amend,
        check,
        draw,
        execute,
        export,
        power,
        record,
        seal,
        verify,
    )
    from jspace.api.exploring import explore, table
    from jspace.api.models import Cache, Edit, Model, Subspace, load_model, new_model, train_model

__all__ = [
    "Audit",
    "Cache",
    "Edit",
    "InputError",
    "JspaceError",
    "Model",
    "Results",
    "RunError",
    "Sealed",
    "Subspace",
    "__version__",
    "amend",
    "check",
    "draw",
    "execute",
    "explore",
    "export",
    "load_model",
    "new_model",
    "power",
    "record",
    "seal",
    "table",
    "train_model",
    "verify",
]
_NEED_TORCH = ("Cache", "Edit", "Model", "Subspace", "load_model", "new_model", "train_model")


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `import jspace` and `jspace --help` stay quick.
    if name in __all__:
        module = "jspace.api.models" if name in _NEED_TORCH else "jspace.api"
        return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'jspace' has no attribute {name!r}")


def __dir__() -> list[str]:
    # `help` fetches every name that is listed, and some cannot be fetched without torch.
    has_torch = importlib.util.find_spec("torch") is not None
    return [name for name in __all__ if has_torch or name not in _NEED_TORCH]
