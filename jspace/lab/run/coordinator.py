"""Running a whole study. The files that units share are written here alone."""

import platform
from importlib import metadata
from pathlib import Path

from jspace.bundle.inventory import INVENTORY, read_inventory, write_inventory
from jspace.bundle.results import PREREG, SUMMARY, claim_folder, common_paths
from jspace.errors import BadFileError, InputError, JspaceError, RunError
from jspace.lab import layout, tables
from jspace.lab.analysis.controls import control_audits, describe_failure
from jspace.lab.analysis.summary import summarize
from jspace.lab.arithmetic.curriculum import audit_windows
from jspace.lab.arithmetic.panels import read_panels
from jspace.lab.gathering import Gathered
from jspace.lab.neural.devices import available_devices
from jspace.lab.plan.model import LabPlan
from jspace.lab.records import ControlAudits, Event, Runtime, Summary
from jspace.lab.run.display import display
from jspace.lab.run.log import Listener, open_log
from jspace.lab.run.migration import record_migrations
from jspace.lab.run.workers import Failures, run_units
from jspace.prereg.seal import Seal
from jspace.storage.folder import Folder
from jspace.storage.hashes import mismatches

_PACKAGES = ("torch", "numpy", "scipy", "pandas", "pyarrow", "safetensors")


def execute_study(
    seal: Seal, root: Path, device: str, resume: bool, workers: int, progress: bool
) -> Summary:
    plan, devices = seal.plan(LabPlan), available_devices(device)
    with (
        claim_folder(root, seal, plan, resume) as folder,
        display(plan.training.steps, progress) as show,
    ):
        if folder.exists(INVENTORY):
            listed = read_inventory(folder).files
            _require_sound(
                mismatches(folder, [e for e in listed if not layout.is_checkpoint(e.path)])
            )
            show(Event(event="finished", message="nothing is left to do"))
            return folder.document(SUMMARY, Summary)
        if not folder.exists(layout.RUNTIME):
            folder.write_document(layout.RUNTIME, _runtime())
        folder.document(layout.RUNTIME, Runtime)
        log = open_log(folder, layout.PROGRESS, show)
        pending = [unit for unit in plan.units if not folder.exists(layout.record(unit))]
        message = f"{len(pending)} of {len(plan.units)} units to run, with {workers} worker(s)"
        log(Event(event="start", message=message))
        for migration in record_migrations(folder, seal, plan):
            log(Event(event="amended", message=migration.amendment))
        for seed in plan.seeds:
            _audit_derangement(folder, plan, seed, log)
        _raise_failures(run_units(root, pending, devices, min(workers, len(plan.units)), log))
        log(Event(event="analysis"))
        return _conclude(folder, plan)


def _audit_derangement(folder: Folder, plan: LabPlan, seed: int, log: Listener) -> None:
    """Audit every window before any training, so that no gate stops a run on its fifth day."""
    path = layout.control_audits(seed)
    if not folder.exists(path):
        log(Event(event="derangement", seed=seed, message=f"auditing {plan.windows} window(s)"))
        strata = audit_windows(plan, seed, range(plan.windows))
        synthetic = strata[strata["method"] == "synthetic"].groupby("window")["rows"].sum()
        for window, rows in synthetic.items():
            message = f"window={window} rows={rows} fraction={rows / plan.derangement.window:.6f}"
            log(Event(event="DERANGEMENT_SYNTHETIC_FALLBACK", seed=seed, message=message))
        folder.write_table(layout.derangement(seed), tables.DERANGEMENT, strata)
        folder.write_document(path, control_audits(seed, strata, plan.derangement))
    if (audits := folder.document(path, ControlAudits)).failed_windows:
        raise RunError(
            f"Seed {seed} cannot be trained: {describe_failure(audits, plan.derangement)}. "
            f"The audit is in {folder.locate(path)}. Seal a plan with a larger derangement.window."
        )


def _raise_failures(failures: Failures) -> None:
    if not failures:
        return
    errors = failures.values()
    kind: type[Exception] = RunError
    if not all(isinstance(error, JspaceError) for error in errors):
        kind = RuntimeError
    elif all(isinstance(error, InputError) for error in errors):
        kind = InputError
    lines = "".join(f"\n  {unit}: {error}" for unit, error in failures.items())
    raise kind(f"{len(failures)} unit(s) stopped; running the same command resumes them.{lines}")


def _conclude(folder: Folder, plan: LabPlan) -> Summary:
    seal = Seal.open(folder.within(PREREG))
    run = Gathered(folder, plan, read_panels(seal.folder, plan))
    _require_sound(run.faults, "; or remove each with its unit.json, so that the unit runs again")
    # Checkpoints were hashed as they were written, and may have been moved away to save space.
    hashed = {entry.path: entry for data in run.units for entry in data.record.checkpoints}
    present = [entry for path, entry in hashed.items() if folder.exists(path)]
    _require_sound(mismatches(folder, present), "; or remove them, as a bundle can do without")
    summary = summarize(plan, seal.digest, run.units)
    conclusions = run.conclusions(summary)
    for path, document in conclusions.items():
        folder.write_document(path, document)
    paths = [*common_paths(seal), *run.paths, *conclusions]
    paths += [layout.MIGRATION] if seal.amendments else []
    write_inventory(folder, seal.digest, (hashed.get(p) or folder.entry(p) for p in paths))
    return summary


def _require_sound(faults: list[BadFileError], otherwise: str = "") -> None:
    if faults:
        lines = "".join(f"\n  {fault}" for fault in faults)
        raise RunError(
            f"These files are not as the run left them:{lines}\nRestore them{otherwise}."
        )


def _runtime() -> Runtime:
    return Runtime(
        python=platform.python_version(),
        system=f"{platform.system()} {platform.machine()}",
        packages={name: metadata.version(name) for name in _PACKAGES},
    )
