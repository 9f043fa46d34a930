"""Making a bundle, by running a lab study or by recording a comparison."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from jspace.api.locating import (
    Location,
    holds_comparison,
    open_bundle,
    open_seal,
)
from jspace.audit.result import Section
from jspace.bundle.inventory import INVENTORY
from jspace.bundle.results import PREREG
from jspace.comparison import report as comparison_report
from jspace.comparison.plan import ComparisonPlan
from jspace.comparison.recording import record_study
from jspace.comparison.records import LostRun
from jspace.errors import InputError, MalformedError
from jspace.lab import report as lab_report
from jspace.lab.plan.model import LabPlan
from jspace.lab.run.status import status_section
from jspace.prereg.seal import Seal
from jspace.stats.contrasts import Contrast
from jspace.storage.documents import validate


@dataclass(frozen=True)
class Results:
    """A finished bundle, and what it reports. `verify` says whether that holds."""

    path: Path
    seal: str
    claim: str | None
    evidence: str | None
    contrasts: tuple[Contrast, ...]
    _sections: tuple[Section, ...] = field(default=(), repr=False)


def execute(
    seal: Location | None = None,
    output: Location = "results",
    *,
    device: str = "auto",
    resume: bool = True,
    workers: int = 1,
    progress: bool = True,
) -> Results:
    """Run a seal (by default the only one under `prereg/`) into `output`, or resume it there.

    Workers are spawned, so a script with `workers` above 1 needs `if __name__ == "__main__":`.
    """
    if workers < 1:
        raise InputError(f"There must be at least one worker, and not {workers}.")
    sealed = open_seal(seal, "lab")
    sealed.require_running_source()

    from jspace.lab.run.coordinator import execute_study  # loads torch

    summary = execute_study(sealed, Path(output), device, resume, workers, progress)
    outcome = summary.seal, summary.claim, summary.evidence, summary.contrasts
    return Results(Path(output), *outcome, tuple(lab_report.sections(summary)))


def record(
    seal: Location,
    tables: Location | Iterable[Location],
    output: Location = "results",
    *,
    lost: Mapping[tuple[int, str], str] | None = None,
) -> Results:
    """Make a bundle from the result files of a sealed comparison.

    `lost` gives the reason for each (seed, condition) whose run was lost.
    """
    sealed = open_seal(seal, "comparison")
    paths = [Path(tables)] if isinstance(tables, str | PathLike) else list(map(Path, tables))
    if not paths:
        raise InputError("There is no table to record.")
    try:
        runs = [
            validate(LostRun, {"seed": seed, "condition": condition, "reason": reason})
            for (seed, condition), reason in (lost or {}).items()
        ]
    except MalformedError as error:
        raise InputError(f"A lost run cannot be declared so: {error}.") from None
    summary = record_study(sealed, paths, Path(output), runs)
    sections = comparison_report.sections(sealed.plan(ComparisonPlan), summary)
    return Results(Path(output), summary.seal, None, None, summary.contrasts, tuple(sections))


def status(bundle: Location) -> tuple[Section | None, bool]:
    """The state of a lab study's units, and whether the bundle is finished."""
    folder, units = open_bundle(Path(bundle)), None
    if not holds_comparison(folder):
        units = status_section(folder, Seal.open(folder.within(PREREG)).plan(LabPlan))
    return units, folder.exists(INVENTORY)
