"""Sealing a lab plan, after refusing what would fail later."""

from pathlib import Path

from jspace.errors import InputError
from jspace.lab import layout
from jspace.lab.analysis.evidence import below_floors
from jspace.lab.arithmetic.curriculum import stage_distribution
from jspace.lab.arithmetic.panels import build_panels, recipes
from jspace.lab.arithmetic.tokens import VOCABULARY
from jspace.lab.checks.examine import examine
from jspace.lab.checks.sealed import lock_problems
from jspace.lab.plan.model import LabPlan
from jspace.lab.plan.sections import ModelShape
from jspace.lab.records import WorkspaceLock
from jspace.lab.terms import CONTRASTS
from jspace.prereg.plan import TypedPlan, unusable
from jspace.stats.significance import smallest_p
from jspace.storage.folder import Folder


def prepare(typed: TypedPlan, lock: Path | None) -> tuple[LabPlan, dict[str, bytes]]:
    """The resolved plan, and the files to seal with it."""
    if typed.values.get("phase") == "confirmation":
        plan, files = _resolve_confirmation(typed, lock)
    else:
        plan, files = typed.resolve(LabPlan), {}
        if lock is not None:
            raise unusable(typed.origin, "it is a discovery, which takes no lock; drop --lock")

    for index, stage in enumerate(plan.curriculum):
        try:
            stage_distribution(stage, "correct").cells()
        except InputError as error:
            raise unusable(typed.origin, f"curriculum[{index}]: {error}") from None
    try:
        panels = build_panels(plan)
    except InputError as error:
        raise unusable(typed.origin, str(error)) from None
    for name, recipe in recipes(plan).items():
        files[layout.panel(name)] = recipe.schema.encode(panels[name])
    return plan, files


def design_notes(plan: LabPlan) -> list[str]:
    """What the plan will cost, and the most that it can show."""
    size, units = parameter_count(plan.model), len(plan.units)
    # FP32 checkpoints; and for a unit in progress, three resume states with two moments each.
    gigabytes = 4 * size * (units * len(plan.training.checkpoint_steps) + 9) / 1e9
    disk = f"{gigabytes:.1f} GB" if gigabytes >= 1 else f"{gigabytes * 1e3:.0f} MB"
    notes = [
        f"Runs: {units} ({len(plan.seeds)} seed(s) x 4 arms), each {plan.training.steps:,} steps "
        f"of a model with {size:,} parameters",
        f"Disk: about {disk} for checkpoints",
    ]
    if plan.statistics is None:
        notes.append("Smallest p: none, as a discovery is descriptive")
    else:
        p = smallest_p(len(plan.seeds), plan.statistics.resamples)
        notes.append(f"Smallest p: {float(p):.4g} ({float(p * len(CONTRASTS)):.4g} after Holm)")
    if plan.assays.pairs < max(plan.assays.min_qualified, plan.assays.min_rescue):
        notes.append(f"Warning: {plan.assays.pairs} pairs cannot meet the assays' denominators")
    if lax := below_floors(plan):
        notes.append(f"Warning: evidence will be NONE; below the floors: {', '.join(lax)}")
    return notes


def parameter_count(shape: ModelShape) -> int:
    width = shape.width
    return shape.layers * (12 * width**2 + 2 * width) + 2 * VOCABULARY * width + width


def _resolve_confirmation(typed: TypedPlan, path: Path | None) -> tuple[LabPlan, dict[str, bytes]]:
    if path is None:
        raise unusable(
            typed.origin, f"a confirmation needs its discovery's lock: --lock DIR/{layout.LOCK}"
        )
    if not path.is_file() or path.name != layout.LOCK:
        raise InputError(
            f"{path} is not a lock. Name the {layout.LOCK} in a finished discovery's results; "
            "a discovery in which no layers and rank passed has none."
        )
    discovery = Folder(path.parent)
    if not (audit := examine(discovery).audit).verified:
        raise InputError(
            f"A lock must lie in a discovery bundle that verifies, and {path.parent} gives "
            f"{audit.verdict_line}. Run `jspace verify` on it to see why."
        )
    lock = discovery.document(layout.LOCK, WorkspaceLock)
    values = dict(typed.values)
    if isinstance(geometry := values.get("geometry"), dict):
        values["geometry"] = {"layer_pairs": [lock.site.pair], "ranks": [lock.rank]} | geometry
    plan = typed.resolve(LabPlan, values)
    if problems := list(lock_problems(plan, lock)):
        raise unusable(typed.origin, *problems)
    return plan, {layout.LOCK: discovery.read(layout.LOCK)}
