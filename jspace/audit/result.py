"""The outcome of an audit, and the parts that a kind of study contributes to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from jspace.audit.findings import Check
from jspace.stats.contrasts import Contrast
from jspace.storage.documents import Document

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


class Audit(Document):
    """What `verify` found. The contrasts and the evidence are the recomputed ones."""

    verdict: Literal["VERIFIED", "FAILED"]
    seal: str | None
    claim: str | None
    evidence: str | None
    checks: tuple[Check, ...]
    contrasts: tuple[Contrast, ...]
    limits: tuple[str, ...]

    @property
    def verified(self) -> bool:
        return self.verdict == "VERIFIED"

    @property
    def verdict_line(self) -> str:
        remarks = []
        for status, label in (("failed", "failed"), ("not_checked", "not checked")):
            if names := [check.name for check in self.checks if check.status == status]:
                remarks.append(f"{label}: {', '.join(names)}")
        return f"{self.verdict} ({'; '.join(remarks)})" if remarks else self.verdict


@dataclass(frozen=True)
class Examination:
    """An audit, with the sections that a report shows beside it."""

    audit: Audit
    sections: Sequence[Section] = ()
