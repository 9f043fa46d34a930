"""What every plan holds, and how a typed one is read."""

import tomllib
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field

from jspace.errors import InputError, MalformedError
from jspace.storage.documents import FORMAT_VERSION, Document, Seed, require_shallow, validate

MAX_PLAN_BYTES = 1 << 20
MAX_SEEDS = 1_000

H = TypeVar("H", bound=Hashable)


def _distinct(values: tuple[H, ...]) -> tuple[H, ...]:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"{value!r} is listed {count} times")
    return values


def _safe_name(name: str) -> str:
    if not (name[:1].isalnum() and all(c.isalnum() or c in "_-." for c in name)):
        raise ValueError(
            f"{name!r} becomes a folder's name, so it must start with a letter or digit "
            "and hold only those, '_', '-' and '.'"
        )
    return name


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty; say it in words")
    return text


Distinct = AfterValidator(_distinct)
Prose = Annotated[str, AfterValidator(_not_blank)]


class Plan(Document):
    kind: str
    name: Annotated[str, Field(max_length=64), AfterValidator(_safe_name)]
    hypothesis: Prose
    already_seen: Prose
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1, max_length=MAX_SEEDS), Distinct]

    def complete(self, typed: dict[str, Any]) -> dict[str, Any]:
        """Typed values, with whatever sealing took from elsewhere to make this plan."""
        return typed


P = TypeVar("P", bound=Plan)


@dataclass(frozen=True)
class TypedPlan:
    """A plan as its author typed it. `origin` names it in errors."""

    origin: str
    text: bytes
    values: dict[str, Any]

    @classmethod
    def parse(cls, origin: str, text: bytes) -> "TypedPlan":
        try:
            values = parse_toml(text)
        except MalformedError as error:
            raise unusable(origin, *error.problems) from None
        version = values.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise unusable(origin, f"format_version {version} needs a newer jspace; upgrade it")
        return cls(origin, text, values)

    @classmethod
    def read(cls, path: Path) -> "TypedPlan":
        try:
            with path.open("rb") as file:
                return cls.parse(str(path), file.read(MAX_PLAN_BYTES + 1))
        except OSError as error:
            raise InputError(f"Cannot read the plan {path}: {error.strerror}.") from None

    def resolve(self, model: type[P], values: dict[str, Any] | None = None) -> P:
        """Validate the typed values, or `values` where sealing has added to them."""
        try:
            return validate(model, self.values if values is None else values)
        except MalformedError as error:
            raise unusable(self.origin, *error.problems) from None


def parse_toml(text: bytes) -> dict[str, Any]:
    if len(text) > MAX_PLAN_BYTES:
        raise MalformedError(f"is larger than the {MAX_PLAN_BYTES:,} bytes that a plan may have")
    try:
        return require_shallow(tomllib.loads(text.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise MalformedError(f"is not UTF-8 text (byte {error.start}); save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise MalformedError(f"is not valid TOML: {error}") from None


def over_limit(work: Mapping[str, tuple[int, int]]) -> list[str]:
    """`work` gives each amount that a plan calls for, and its limit."""
    return [
        f"it calls for {amount:,} {what}, and the limit is {limit:,}"
        for what, (amount, limit) in work.items()
        if amount > limit
    ]


def unusable(origin: str, *problems: str) -> InputError:
    return InputError("\n  ".join([f"The plan {origin} cannot be used:", *problems]))
