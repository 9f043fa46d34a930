"""Making a bundle, by running a lab study or by recording a comparison."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from jspace.api.locating import Location, holds_comparison, open_bundle, open_seal
from jspace.audit.result import Section
from jspace.bundle.inventory import INVENTORY
from jspace.bundle.results import PREREG
from jspace.comparison import report as comparison_report
from jspace.comparison.plan import ComparisonPlan
from jspace.comparison.recording import record_study
from jspace.comparison.records import LostRun
from jspace.comparison.sealing import changed_files
from jspace.errors import InputError
from jspace.lab import report as lab_report
from jspace.lab.plan.model import LabPlan
from jspace.lab.run.options import Options
from jspace.lab.run.status import status_section
from jspace.lab.terms import CLAIM, Speedup
from jspace.prereg.seal import Seal
from jspace.stats.contrasts import Contrast
from jspace.storage.documents import validate


@dataclass(frozen=True)
class Results:
    """A bundle, and what it reports. `verify` says whether that holds."""

    path: Path
    seal: str
    claim: str | None
    evidence: str | None
    contrasts: tuple[Contrast, ...]
    finished: bool = True  # false after a call for single units
    _sections: tuple[Section, ...] = field(default=(), repr=False)


def execute(
    seal: Location | None = None,
    output: Location = "results",
    *,
    device: str = "auto",
    resume: bool = True,
    workers: int = 1,
    scheduler: str | None = None,
    seed: int | None = None,
    arm: str | None = None,
    compile: bool = False,
    cuda_graphs: bool = False,
    progress: bool = True,
) -> Results:
    """Run a seal (by default the only one under `prereg/`) into `output`, or resume it there.

    With `seed` or `arm` only those units run, and a later call without them finishes the study.
    Workers are spawned, so a script with `workers` above 1 needs `if __name__ == "__main__":`.
    """
    asked: dict[Speedup, bool] = {"compile": compile, "cuda_graphs": cuda_graphs}
    speedups = tuple(name for name, wanted in asked.items() if wanted)
    options = Options(device, resume, workers, scheduler, seed, arm, speedups, progress)
    sealed = open_seal(seal, "lab")
    sealed.require_running_source()

    from jspace.lab.run.coordinator import execute_study  # loads torch

    if (summary := execute_study(sealed, Path(output), options)) is None:
        return Results(Path(output), sealed.digest, CLAIM, None, (), finished=False)
    outcome = summary.seal, summary.claim, summary.evidence, summary.contrasts
    return Results(Path(output), *outcome, _sections=tuple(lab_report.sections(summary)))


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
            validate(
                LostRun, {"seed": operator.index(seed), "condition": condition, "reason": reason}
            )
            for (seed, condition), reason in dict(lost or {}).items()
        ]
    except (TypeError, ValueError) as error:
        raise InputError(f"A lost run cannot be declared so: {error}.") from None
    summary = record_study(sealed, paths, Path(output), runs)
    sections = comparison_report.sections(sealed.plan(ComparisonPlan), summary)
    if changed := changed_files(sealed, Path()):
        sections.append(comparison_report.change_warning(changed))
    return Results(
        Path(output), summary.seal, None, None, summary.contrasts, _sections=tuple(sections)
    )


def status(bundle: Location) -> tuple[Section | None, bool]:
    """The state of a lab study's units, and whether the bundle is finished."""
    folder, units = open_bundle(Path(bundle)), None
    if not holds_comparison(folder):
        units = status_section(folder, Seal.open(folder.within(PREREG)).plan(LabPlan))
    return units, folder.exists(INVENTORY)
