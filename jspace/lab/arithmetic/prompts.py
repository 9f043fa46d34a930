"""Prompts as a researcher types them: `372+465=`, or `372+465=8` with the answer begun."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jspace.errors import InputError
from jspace.lab.arithmetic.problems import Problems, digit_count
from jspace.lab.arithmetic.tokens import append_digits, encode, output_limit
from jspace.limits import MAX_WIDTH
from jspace.stats.stream import Integers

_OPERAND = f"([1-9][0-9]{{0,{MAX_WIDTH - 1}}})"
_PROMPT = re.compile(f"{_OPERAND}([-+]){_OPERAND}=([0-9]*)")


class Shape(NamedTuple):
    """Prompts of one shape can share a pass, in which a position is the same token for all."""

    sep: int
    written: int


@dataclass(frozen=True)
class Prompts:
    """Problems, each with the first digits of an answer, which may be none and may be wrong."""

    texts: list[str]
    problems: Problems
    begun: list[str]

    @classmethod
    def parse(cls, prompts: Iterable[str]) -> "Prompts":
        if isinstance(prompts, str):
            raise InputError(f"Give a list of prompts, such as [{prompts!r}].")
        texts = list(prompts)
        if not texts:
            raise InputError("There are no prompts.")
        left, operator, right, begun = zip(*map(_fields, texts), strict=True)
        operands = (np.array(list(map(int, side)), dtype=np.int64) for side in (left, right))
        parsed = cls(texts, Problems(np.array(operator) == "-", *operands), list(begun))
        if (full := parsed.room < 1).any():
            raise InputError(f"The answer in {texts[full.argmax()]!r} has too many digits.")
        return parsed

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: Integers) -> "Prompts":
        texts, begun = ([each[row] for row in rows.tolist()] for each in (self.texts, self.begun))
        return Prompts(texts, self.problems[rows], begun)

    def by_shape(self) -> Iterator[tuple[Shape, Integers]]:
        """Each shape, with the rows that have it."""
        sep, written = self.sep, self.written
        for shape in sorted(set(zip(sep.tolist(), written.tolist(), strict=True))):
            yield Shape(*shape), np.flatnonzero((sep == shape[0]) & (written == shape[1]))

    @property
    def written(self) -> Integers:
        """The digits of the answer that each prompt holds, which is its last token's position."""
        return np.array(list(map(len, self.begun)))

    @property
    def room(self) -> Integers:
        """The most tokens that a model may add."""
        return output_limit(self.problems.width) - self.written

    @property
    def sep(self) -> Integers:
        """Where each prompt's SEP lies, after BOS, the operands and two signs."""
        return digit_count(self.problems.left) + digit_count(self.problems.right) + 3

    def tokens(self, last: int | None = None) -> Integers:
        """Tokens [row, position], padded on the right, up to the position `last` after SEP."""
        return append_digits(encode(self.problems), [digits[:last] for digits in self.begun])

    def require(self, position: int, generating: bool = False) -> None:
        """Every prompt must have a token at this position, or while `generating` room for one."""
        last = self.written + (self.room - 1 if generating else 0)
        if (early := position < -self.sep).any():
            raise InputError(f"Position {position} is before {self.texts[early.argmax()]!r}.")
        if (late := position > last).any():
            hint = "" if generating else " Write the answer's first digits after the `=`."
            raise InputError(
                f"Position {position} is past the end of {self.texts[late.argmax()]!r}, whose last "
                f"position is {last[late.argmax()]}.{hint}"
            )


def _fields(text: object) -> tuple[str, ...]:
    if not isinstance(text, str) or not (match := _PROMPT.fullmatch(text)):
        raise InputError(
            f"{text!r} is not a prompt. Write two positive numbers of at most {MAX_WIDTH} digits "
            "with no spaces or leading zeros, as in '372+465=' or '837-465='."
        )
    return match.groups()


def query_tokens(queries: str) -> list[int]:
    """A query is one letter, which a model reads after the prompt. Its token is its ASCII code."""
    if not isinstance(queries, str) or not re.fullmatch("[A-Za-z]+", queries):
        found = repr(queries) if isinstance(queries, str) else type(queries)
        raise InputError(f"Give one letter for each query, as in 'abc', and not {found}.")
    return list(queries.encode())
