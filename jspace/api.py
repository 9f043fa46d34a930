"""Seal, execute and verify: the functions behind the commands."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from jspace.audit.common import SEAL_PATH
from jspace.audit.result import Audit, Examination, Section
from jspace.bundle.inventory import INVENTORY
from jspace.bundle.results import PREREG, RESOLVED
from jspace.errors import InputError
from jspace.lab import report, sealing
from jspace.lab.checks.examine import examine as examine_lab
from jspace.lab.plan.model import LabPlan
from jspace.lab.plan.profile import PROFILES, profile_text
from jspace.lab.run.status import status_section
from jspace.prereg.plan import TypedPlan
from jspace.prereg.seal import SEAL, Seal, write_seal
from jspace.stats.contrasts import Contrast
from jspace.storage.folder import Folder

__all__ = ["Audit", "Results", "Sealed", "execute", "seal", "verify"]

Location = str | PathLike[str]


@dataclass(frozen=True)
class Sealed:
    """A seal on disk. `created` is false if the same plan had already been sealed there."""

    path: Path
    digest: str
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
    resolved, files = sealing.prepare(typed, None if lock is None else Path(lock))
    target = Path(PREREG, resolved.name) if output is None else Path(output)
    sealed, created = write_seal(target, typed, resolved, files)
    return Sealed(target, sealed.digest, created, tuple(sealing.design_notes(resolved)))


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
    sealed = _open_seal(seal)
    sealed.require_intact()
    sealed.require_running_source()

    from jspace.lab.run.coordinator import execute_study  # loads torch

    summary = execute_study(sealed, Path(output), device, resume, workers, progress)
    outcome = summary.seal, summary.claim, summary.evidence, summary.contrasts
    return Results(Path(output), *outcome, tuple(report.sections(summary)))


def verify(bundle: Location) -> Audit:
    """Audit a results folder. A failed audit is returned, and not raised."""
    return examine(bundle).audit


def examine(bundle: Location) -> Examination:
    return examine_lab(_open_bundle(Path(bundle)))


def status(bundle: Location) -> tuple[Section, bool]:
    """The state of each unit, and whether the bundle is finished."""
    folder = _open_bundle(Path(bundle))
    plan = Seal.open(folder.within(PREREG)).plan(LabPlan)
    return status_section(folder, plan), folder.exists(INVENTORY)


def template(profile: str) -> bytes:
    if profile not in PROFILES:
        raise InputError(f"There is no profile {profile!r}. Choose from {', '.join(PROFILES)}.")
    return profile_text(profile)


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


def _open_seal(location: Location | None) -> Seal:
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
    return Seal.open(Folder(Path(location)))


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
