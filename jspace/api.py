"""The functions behind the commands, and the one place that picks a kind of study."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from jspace.audit import examiner
from jspace.audit.common import SEAL_PATH
from jspace.audit.result import Audit, Examination, Section
from jspace.bundle.inventory import INVENTORY
from jspace.bundle.results import PREREG, RESOLVED
from jspace.comparison import report as comparison_report
from jspace.comparison import sealing as comparison_sealing
from jspace.comparison.checks import COMPARISON
from jspace.comparison.plan import ComparisonPlan
from jspace.comparison.recording import record_study
from jspace.comparison.records import MEASUREMENTS, RECORD, LostRun
from jspace.errors import BadFileError, InputError, MalformedError
from jspace.lab import report as lab_report
from jspace.lab import sealing as lab_sealing
from jspace.lab.checks.inspection import LAB
from jspace.lab.plan.model import LabPlan
from jspace.lab.plan.profile import PROFILES, profile_text
from jspace.lab.run.status import status_section
from jspace.prereg.plan import Plan, TypedPlan, unusable
from jspace.prereg.seal import PLAN, SEAL, Seal, write_seal
from jspace.stats.contrasts import Contrast
from jspace.stats.design import Design, Power
from jspace.storage.documents import validate
from jspace.storage.folder import Folder

__all__ = ["Audit", "Results", "Sealed", "execute", "record", "seal", "verify"]

Location = str | PathLike[str]


@dataclass(frozen=True)
class Sealed:
    """A seal on disk. `created` is false if the same plan had already been sealed there."""

    path: Path
    digest: str
    kind: str
    created: bool
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Results:
    """A finished bundle, and what it reports. `verify` says whether that holds."""

    path: Path
    seal: str
    claim: str | None
    evidence: str | None
    contrasts: tuple[Contrast, ...]
    _sections: tuple[Section, ...] = field(default=(), repr=False)


def seal(
    plan: Location = "plan.toml", output: Location | None = None, *, lock: Location | None = None
) -> Sealed:
    """Seal a plan file or a profile into `output`, which is `prereg/<name>` by default.

    A confirmation needs `lock`: the `workspace_lock.json` of a discovery bundle that verifies.
    """
    typed = _typed_plan(plan)
    resolved: Plan
    if _is_comparison(typed):
        if lock is not None:
            raise unusable(typed.origin, "it is a comparison, which takes no lock; drop --lock")
        resolved, files = comparison_sealing.prepare(typed, Path(plan).parent)
        notes = comparison_sealing.design_notes(resolved)
    else:
        resolved, files = lab_sealing.prepare(typed, None if lock is None else Path(lock))
        notes = lab_sealing.design_notes(resolved)
    target = Path(PREREG, resolved.name) if output is None else Path(output)
    sealed, created = write_seal(target, typed, resolved, files)
    return Sealed(target, sealed.digest, resolved.kind, created, tuple(notes))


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
    sealed = _open_seal(seal, "lab")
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
    sealed = _open_seal(seal, "comparison")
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


def verify(bundle: Location) -> Audit:
    """Audit a results folder. A failed audit is returned, and not raised."""
    return examine(bundle).audit


def examine(bundle: Location) -> Examination:
    folder = _open_bundle(Path(bundle))
    if _holds_comparison(folder):
        return examiner.examine(folder, COMPARISON)
    return examiner.examine(folder, LAB)


def status(bundle: Location) -> tuple[Section | None, bool]:
    """The state of a lab study's units, and whether the bundle is finished."""
    folder, units = _open_bundle(Path(bundle)), None
    if not _holds_comparison(folder):
        units = status_section(folder, Seal.open(folder.within(PREREG)).plan(LabPlan))
    return units, folder.exists(INVENTORY)


def power(plan: Location, effect: float, spread: float) -> tuple[Design, list[Power]]:
    """The power of a plan file's, a seal's or a profile's registered analysis."""
    if not (math.isfinite(effect + spread) and spread >= 0 and abs(effect) + spread < 1e15):
        raise InputError(
            "The effect and the spread must be below 1e15, and the spread not negative."
        )
    typed = _typed_plan(Path(plan, PLAN) if Path(plan, SEAL).exists() else plan)
    if _is_comparison(typed):
        design = typed.resolve(ComparisonPlan).design
    else:
        design = lab_sealing.registered_design(typed)
    return design, design.power(effect, spread)


def template(profile: str) -> bytes:
    if profile == "comparison":
        return comparison_sealing.template()
    if profile not in PROFILES:
        choices = ", ".join(["comparison", *PROFILES])
        raise InputError(f"There is no profile {profile!r}. Choose from {choices}.")
    return profile_text(profile)


def _is_comparison(typed: TypedPlan) -> bool:
    if (kind := typed.values.get("kind")) not in ("lab", "comparison"):
        raise unusable(typed.origin, f'kind: expected "lab" or "comparison", found {kind!r}')
    return bool(kind == "comparison")


def _holds_comparison(bundle: Folder) -> bool:
    try:
        return Seal.open(bundle.within(PREREG)).document.plan.get("kind") == "comparison"
    except BadFileError:  # the audit will fail; the layout says under which checks
        return bundle.exists(RECORD) or bundle.exists(MEASUREMENTS)


def _typed_plan(plan: Location) -> TypedPlan:
    path = Path(plan)
    if isinstance(plan, str) and plan in PROFILES and not path.is_file():
        return TypedPlan.parse(plan, profile_text(plan))
    if not path.exists():
        raise InputError(
            f"There is no plan {path}. Write one with `jspace prereg init PROFILE`, "
            f"or name a profile: {', '.join(PROFILES)}."
        )
    return TypedPlan.read(path)


def _open_seal(location: Location | None, kind: str) -> Seal:
    """An intact seal of this kind."""
    if location is None:
        found = sorted(path.parent for path in Path(PREREG).glob(f"[!.]*/{SEAL}"))
        if len(found) > 1:
            raise InputError(f"There are several seals; name one of {', '.join(map(str, found))}.")
        if not found:
            raise InputError(f"There is no seal under {PREREG}/. Run `jspace prereg seal` first.")
        location = found[0]
    if not Path(location, SEAL).exists():
        raise InputError(
            f"{location} is not a seal: it has no {SEAL}. "
            f"Name the folder that `jspace prereg seal` wrote, such as {PREREG}/demo."
        )
    sealed = Seal.open(Folder(Path(location)))
    if sealed.document.plan.get("kind") != kind:
        remedy = "`jspace record`" if kind == "lab" else "`jspace execute`"
        raise InputError(f"{location} does not seal a {kind} study. Use {remedy} for it.")
    sealed.require_intact(LabPlan if kind == "lab" else ComparisonPlan)
    return sealed


def _open_bundle(root: Path) -> Folder:
    folder = Folder(root)
    if any(map(folder.exists, (INVENTORY, RESOLVED, SEAL_PATH))):
        return folder
    if not root.exists():
        problem = "does not exist"
    elif not root.is_dir():
        problem = "is a file; if it is an archive, unpack it"
    elif folder.exists(SEAL):
        problem = "is a seal, which has no results"
    else:
        problem = f"is not a bundle: it has no {INVENTORY} and no {SEAL_PATH}"
    raise InputError(f"{root} {problem}. Name the folder that holds a study's results.")
