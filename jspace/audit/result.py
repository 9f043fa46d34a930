"""The outcome of an audit, and the parts that a kind of study contributes to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from jspace.audit.findings import Check
from jspace.prereg.plan import Plan
from jspace.stats.contrasts import Contrast
from jspace.storage.documents import Document, Record

AUDIT_LIMITS = (
    "The test's null is that seed effects are symmetric about zero, on these items: strongly "
    "skewed effects of mean zero are supported more often than alpha. minimum_effect screens the "
    "estimate and is not tested. Intervals are not adjusted for multiplicity, and sit low when "
    "controls tie.",
    "A hash binds the authors only if its digest is held somewhere else.",
    "A timestamp bounds when the seal existed, and not when the work began.",
    "Nothing shows that this was the only seal, or that its seeds were untried.",
)


@dataclass(frozen=True)
class Section:
    """A part of a report: a table, lines of text, or both."""

    title: str
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    lines: Sequence[str] = ()


@dataclass(frozen=True)
class Series:
    label: str  # series with the same one share a colour
    x: Sequence[float]
    y: Sequence[float]


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    categories: Sequence[str] = ()  # the names of x = 0, 1, …, if the series are dots
    reference: float | None = None
    unit_range: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    panels: Sequence[Panel]


class Change(Record):
    """An amendment, as an auditor needs to see it."""

    number: int
    digest: str
    reason: str
    progress: str
    diff: str


class Audit(Document):
    """What `verify` found. The contrasts and the evidence are the recomputed ones."""

    verdict: Literal["VERIFIED", "FAILED"]
    seal: str | None
    claim: str | None
    evidence: str | None
    checks: tuple[Check, ...]
    contrasts: tuple[Contrast, ...]
    amendments: tuple[Change, ...]
    replay_seed: int | None
    limits: tuple[str, ...]

    @property
    def verified(self) -> bool:
        return self.verdict == "VERIFIED"

    @property
    def verdict_line(self) -> str:
        count = len(self.amendments)
        remarks = [f"amended {'once' if count == 1 else f'{count} times'}"] if count else []
        for status, label in (("failed", "failed"), ("not_checked", "not checked")):
            if names := [check.name for check in self.checks if check.status == status]:
                remarks.append(f"{label}: {', '.join(names)}")
        return f"{self.verdict} ({'; '.join(remarks)})" if remarks else self.verdict


@dataclass(frozen=True)
class Examination:
    """An audit, with what a report shows beside it."""

    audit: Audit
    plan: Plan | None
    sections: Sequence[Section]
    charts: Callable[[], Sequence[Chart]]  # made only for a page
