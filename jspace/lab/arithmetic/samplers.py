"""Constructive samplers: problems with a given pattern of carries, at any width.

A draw first fixes which columns carry (or borrow), and then picks each column's two digits among
those that do just that. It is rejected only for its bucket, so the cost of an 18-digit problem with
exactly one carry is that of any other.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from jspace.errors import InputError
from jspace.lab.arithmetic.problems import POWERS, Problems
from jspace.lab.terms import Structure
from jspace.stats.stream import Flags, Integers, Stream, Streams

_BASIC: tuple[Structure, ...] = ("none", "single", "chain", "any")
_NONE, _SINGLE, _CHAIN, _ANY = range(4)
# What an operand may hold in a column: any digit, its leading one, or nothing beyond its length.
_DIGITS = (range(10), range(1, 10), range(1))
# A column's carry out is 0, 1, or this when it is left to chance.
_FREE = 2
# About as many draws as fit a processor's cache.
_ROUND = 4_096


class Cell(NamedTuple):
    subtract: bool
    structure: int
    width: int


@dataclass(frozen=True)
class Distribution:
    """Equal shares of its structures, and within each, of the cells that the split can fill."""

    structures: tuple[Structure, ...]
    widths: tuple[int, ...]
    ragged: bool
    split: range
    operators: str = "+-"

    def cells(self) -> list[list[Cell]]:
        """The cells that are not empty, grouped by structure."""
        groups = []
        for structure in _BASIC if "mixed" in self.structures else self.structures:
            cells = [
                Cell(operator == "-", _BASIC.index(structure), width)
                for operator, width in product(self.operators, self.widths)
            ]
            if cells := [cell for cell in cells if _has_problems(cell, self.split)]:
                groups.append(cells)
        if not groups:
            raise InputError(
                f"no {' or '.join(self.operators)} problem of width {list(self.widths)} has the "
                f"structure {' or '.join(self.structures)}; use wider operands"
            )
        return groups

    def sample(self, stream: Stream, index: Integers) -> Problems:
        """Rows `index` of an endless sequence. Each depends on the stream and its index alone."""
        groups = self.cells()
        sizes = np.array([len(group) for group in groups])
        group = stream.fork("structure").below(index, len(groups))
        chosen = (sizes.cumsum() - sizes)[group] + stream.fork("cell").below(index, sizes[group])
        cells = np.array([cell for group in groups for cell in group], dtype=np.int64)[chosen]

        result = Problems(cells[:, 0] == 1, np.zeros_like(index), np.zeros_like(index))
        pending, attempt = np.arange(len(index)), 0
        while len(pending):
            # A row keeps its first attempt that lies in the split. The last few rows make many
            # attempts at once, as a round costs much the same however few rows are in it.
            tries = range(attempt, attempt + min(max(_ROUND // len(pending), 1), 32))
            streams = Streams([stream.fork(each).name for each in tries])
            indices = np.tile(index[pending], (len(tries), 1))
            drawn = _construct(cells[pending], self.ragged, streams, indices)
            accepted = drawn.within(self.split)
            first = accepted.argmax(axis=0), np.arange(len(pending))
            result.left[pending], result.right[pending] = drawn.left[first], drawn.right[first]
            pending, attempt = pending[~accepted[first]], tries.stop
        return result


def choose(allowed: Flags, stream: Stream, index: Integers) -> Integers:
    """A uniform choice among the allowed columns of each row, or −1 where there is none."""
    counts = allowed.sum(axis=1)
    rank = stream.below(index, np.maximum(counts, 1))
    return np.where(counts > 0, (allowed.cumsum(axis=1) > rank[:, None]).argmax(axis=1), -1)


def _construct(cells: Integers, ragged: bool, stream: Stream, index: Integers) -> Problems:
    """One attempt at each cell for each row of `index` [attempt, cell]."""
    subtract, structure, width = np.ascontiguousarray(cells.T)
    short = 1 + stream.fork("short").below(index, width) if ragged else width

    # The one run of carrying columns is [start, stop). It must start where both operands have a
    # digit, and a subtraction cannot borrow out of its top column.
    room = width - subtract
    least = np.where(structure == _CHAIN, 2, 1)
    start = stream.fork("start").below(index, np.maximum(np.minimum(short, room - least + 1), 1))
    longer = stream.fork("length").below(index, np.maximum(room - start - 1, 1))
    stop = start + np.select([structure == _SINGLE, structure == _CHAIN], [1, 2 + longer], 0)

    options, counts = _column_options()
    left, right, carry_in = np.zeros((3, *index.shape), dtype=np.int64)
    for column in range(int(width.max())):
        carry = (start <= column) & (column < stop)
        carry_out = np.where((structure == _ANY) | (column >= width), _FREE, carry)
        ranges = 3 * np.sign(column + 1 - width) + np.sign(column + 1 - short) + 4
        kind = ((2 * subtract + carry_in) * 3 + carry_out) * 9 + ranges  # as a flat index
        digits = options.take(
            100 * kind + stream.fork("column", column).below(index, counts.take(kind))
        )
        tens = digits // 10
        left += tens * POWERS[column]
        right += (digits - 10 * tens) * POWERS[column]
        carry_in = carry

    swap = np.where(subtract, left < right, stream.fork("swap").below(index, 2) == 1)
    return Problems(subtract == 1, np.where(swap, right, left), np.where(swap, left, right))


@cache
def _column_options() -> tuple[Integers, Integers]:
    """The digit pairs (as 10·left + right) that each kind of column allows, and how many.

    A kind is (subtract, carry in, carry out, the left operand's range, the right one's).
    """
    counts = np.zeros((2, 2, 3, 3, 3), dtype=np.int64)
    options = np.zeros((*counts.shape, 100), dtype=np.int64)
    for kind in np.ndindex(counts.shape):
        subtract, carry_in, carry_out, left, right = kind
        allowed = [
            10 * x + y
            for x, y in product(_DIGITS[left], _DIGITS[right])
            if carry_out in (_FREE, x - y - carry_in < 0 if subtract else x + y + carry_in > 9)
        ]
        options[kind][: len(allowed)], counts[kind] = allowed, len(allowed)
    return options, counts


@cache
def _has_problems(cell: Cell, split: range) -> bool:
    if {_SINGLE: 1, _CHAIN: 2}.get(cell.structure, 0) > cell.width - cell.subtract:
        return False
    if cell.width > 1:  # hundreds of families, which reach every bucket
        return True
    left, right = np.mgrid[1:10, 1:10].reshape(2, -1)
    carries = (left + right > 9) & (not cell.subtract)
    fits = {_NONE: ~carries, _SINGLE: carries, _ANY: left > 0}[cell.structure]
    return bool((fits & Problems(np.full(81, cell.subtract), left, right).within(split)).any())
