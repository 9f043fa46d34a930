"""The outcome of an audit, and the parts that a kind of study contributes to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from jspace.audit.findings import Check
from jspace.stats.contrasts import Contrast, Obstacle, Sample, describe
from jspace.storage.documents import Document

# These compare the authors' conclusions with the recomputed ones. When any other check fails, the
# rows themselves are in doubt, and nothing is concluded from them.
_OF_CONCLUSIONS = ("statistics", "claim")

AUDIT_LIMITS = (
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


def verdict(checks: Sequence[Check]) -> Literal["VERIFIED", "FAILED"]:
    return "FAILED" if any(check.status == "failed" for check in checks) else "VERIFIED"


def rows_are_sound(checks: Sequence[Check]) -> bool:
    return all(check.status != "failed" or check.name in _OF_CONCLUSIONS for check in checks)


def withheld(names: Sequence[str]) -> tuple[Contrast, ...]:
    obstacle = Obstacle(cause="audit_failed", seed=None)
    return tuple(describe(Sample(name, obstacles=(obstacle,))) for name in names)
