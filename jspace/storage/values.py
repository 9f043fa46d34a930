"""Comparing JSON values."""

import math
import reprlib
from collections.abc import Iterator
from typing import Any

# Reported numbers must match recomputed ones this closely, absolutely or relatively.
TOLERANCE = 1e-9

_show = reprlib.Repr()
_show.maxstring = 70  # a whole digest


def differences(
    expected: Any, found: Any, where: str = "", tolerance: float = TOLERANCE
) -> Iterator[str]:
    """Each place where two JSON values differ, floats being equal within the tolerance."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for key in dict.fromkeys([*expected, *found]):
            place = f"{where}.{key}".removeprefix(".")
            if key not in found:
                yield f"{place}: is missing"
            elif key not in expected:
                yield f"{place}: is not expected"
            else:
                yield from differences(expected[key], found[key], place, tolerance)
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, (ours, theirs) in enumerate(zip(expected, found, strict=True)):
            yield from differences(ours, theirs, f"{where}[{index}]", tolerance)
    elif not _equal(expected, found, tolerance):
        yield f"{where}: expected {_show.repr(expected)}, found {_show.repr(found)}"


def _equal(expected: Any, found: Any, tolerance: float) -> bool:
    if isinstance(expected, float) and isinstance(found, float):
        return math.isclose(expected, found, rel_tol=tolerance, abs_tol=tolerance)
    return bool(expected == found) and isinstance(expected, bool) == isinstance(found, bool)
