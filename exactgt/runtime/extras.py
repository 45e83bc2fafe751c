"""Optional dependencies."""

import importlib
from typing import Any

from exactgt.errors import MissingExtraError


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import a module that the named extra installs, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'{purpose} needs {module}. In your copy of exactgt, run: pip install ".[{extra}]"'
        ) from error
