"""What commands print, and the rule that an output never replaces an input."""

import json
import re
import sys
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

from exactgt.errors import InputError
from exactgt.report import Result

_NOT_JSON = {"Infinity": "1e999", "NaN": "null"}
_AWKWARD = r"Infinity|NaN|(?<![\d.])\d{19,}"


def print_json(record: Any) -> None:
    """Print JSON that every reader takes.

    An infinity is written 1e999. An integer past 64 bits keeps all its digits but gets an exponent, so that
    readers take it as a float.
    """
    digit_limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        text = json.dumps(record, indent=2, ensure_ascii=False, default=lambda value: value.tolist())
    finally:
        sys.set_int_max_str_digits(digit_limit)
    if re.search(_AWKWARD, text):
        text = re.sub(rf'"(?:\\.|[^"\\])*"|{_AWKWARD}', lambda found: _portable(found[0]), text)
    print(text)


def _portable(token: str) -> str:
    if token.isdecimal() and Decimal(token) >= 2**63:
        return f"{Decimal(token):e}"
    return _NOT_JSON.get(token, token)


def print_result(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        print(result.report())


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Before any work, refuse an output that is an input, is named twice, or has no folder."""
    sources = [source for source in inputs if source is not None and source.exists()]
    targets = [target for target in outputs if target is not None]
    for index, target in enumerate(targets):
        if target.exists() and any(target.samefile(source) for source in sources):
            raise InputError(f"{target}: this is an input; write to another file")
        if target.resolve() in (other.resolve() for other in targets[:index]):
            raise InputError(f"{target}: two outputs would go to this one file")
        if target.is_dir() or not target.resolve().parent.is_dir():
            raise InputError(f"{target}: cannot write here; name a file in a folder that exists")
