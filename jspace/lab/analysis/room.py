"""Whether the controls leave the candidate room to lead them.

A seed's room is the success rate of editing the whole state, less that of its strongest control.
A subspace can hardly do better than the whole state, so where the mean room is below the minimum
effect, a contrast is all but sure to fail whatever the candidate is. No conclusion depends on this.
"""

from dataclasses import dataclass
from fractions import Fraction
from statistics import mean

from jspace.lab.records import Summary, UnitSummary
from jspace.lab.terms import CONTROLS

# A discovery registers no minimum effect, so its room is held against the confirmation profiles'.
USUAL_MINIMUM_EFFECT = 0.12


@dataclass(frozen=True)
class Room:
    seeds: tuple[int, ...]
    mean: Fraction


def measure_room(summary: Summary, assay: str) -> Room | None:
    """The room at the locked site, or None if no seed shows it.

    In a discovery each seed is assayed at its own choice of site, which need not be the lock.
    """
    found = {}
    for unit in summary.units:
        if unit.arm != "correct" or unit.selection is None:
            continue
        at_lock = summary.phase == "confirmation" or unit.selection.site == summary.lock
        if at_lock and (room := _of_unit(unit, assay)) is not None:
            found[unit.seed] = room
    return Room(tuple(found), mean(found.values())) if found else None


def _of_unit(unit: UnitSummary, assay: str) -> Fraction | None:
    shares = {
        rate.basis: Fraction(rate.successes, rate.qualified)
        for rate in unit.rates
        if rate.assay == assay and rate.qualified
    }
    return shares["whole"] - max(shares[basis] for basis in CONTROLS) if shares else None
