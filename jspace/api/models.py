"""The lab's models, for a researcher's own assays. Unlike the rest of the API, this loads torch."""

import sys
from numbers import Integral
from pathlib import Path
from typing import cast

from jspace.api.locating import Location, open_bundle
from jspace.api.plans import typed_plan
from jspace.bundle.inventory import INVENTORY, read_inventory
from jspace.bundle.results import PREREG
from jspace.errors import InputError, MalformedError
from jspace.lab import layout
from jspace.lab.neural.caching import Cache
from jspace.lab.neural.checkpoints import load_network
from jspace.lab.neural.devices import Device, available_devices, thread_count, using
from jspace.lab.neural.edits import Edit, Subspace
from jspace.lab.neural.model import initial_model
from jspace.lab.neural.subject import Model, whole, within
from jspace.lab.neural.training import train_alone
from jspace.lab.plan.model import LabPlan, without_lock
from jspace.lab.plan.sections import ModelShape
from jspace.lab.records import Event, UnitRecord
from jspace.lab.run.updates import update_of
from jspace.lab.terms import ARMS, Arm, Unit
from jspace.limits import MAX_INTEGER
from jspace.prereg.seal import SEAL, Seal
from jspace.storage.documents import validate
from jspace.storage.folder import Folder
from jspace.storage.hashes import mismatches

__all__ = ["Cache", "Edit", "Model", "Subspace", "load_model", "new_model", "train_model"]

# The profile that gives a new model its rotary base and the rules of `bases`.
_PATTERN = "cpu_confirmatory"


def load_model(bundle: Location, *, seed: int, arm: str = "correct", device: str = "auto") -> Model:
    """A trained model from the results of a lab study, if its weights have the bundle's hash."""
    folder, unit = open_bundle(Path(bundle)), _unit(seed, arm)
    seal = Seal.open(folder.within(PREREG))
    if seal.document.plan.get("kind") != "lab":
        raise InputError(f"{bundle} holds a comparison, and only the lab's studies hold models.")
    plan = seal.plan(LabPlan)
    if unit.seed not in plan.seeds:
        raise InputError(f"{bundle} has no seed {seed}. Its seeds are {list(plan.seeds)}.")
    record = _record(folder, unit)
    if record.outcome != "completed":
        raise InputError(f"{bundle} has no model of {unit}, whose training {record.outcome}.")
    if not folder.exists(path := layout.checkpoint(unit, record.steps)):
        raise InputError(
            f"{bundle} was published without the weights of {unit} ({path}). "
            "`jspace.train_model` can train it again from the bundle's prereg/plan.toml."
        )
    return Model(load_network(folder, plan, record, Device(_device(device))), plan, unit)


def train_model(
    profile: Location,
    *,
    seed: int,
    arm: str = "correct",
    device: str = "auto",
    progress: bool = True,
) -> Model:
    """Train the model that `execute` would, for a profile or a lab plan's file, with any seed.

    Nothing is written, so an interrupted call starts again.
    """
    typed, unit = typed_plan(profile), _unit(seed, arm)
    if typed.values.get("kind") != "lab":
        raise InputError(f"{profile} is not a lab plan, and so describes no model.")
    plan = typed.resolve(LabPlan, without_lock(typed.values))

    def report(event: str, **details: object) -> None:
        if progress:
            fields = {"event": event, **unit._asdict(), **details}
            print(update_of(Event.model_validate(fields)).line, file=sys.stderr)

    with using(_device(device), thread_count()) as chosen:
        return Model(train_alone(plan, unit, chosen, report), plan, unit)


def new_model(
    *,
    seed: int,
    layers: int = 6,
    width: int = 48,
    heads: int = 3,
    cut: int | None = None,
    device: str = "auto",
) -> Model:
    """An untrained model, for a task and a training loop of your own.

    With a `cut`, all that follows the question learns of it through one state: the one at position
    0 after that layer.
    """
    typed, unit = typed_plan(_PATTERN), _unit(seed, "correct")
    pattern = typed.resolve(LabPlan, without_lock(typed.values))
    sizes = {"layers": layers, "width": width, "heads": heads}
    sizes = {name: whole(size, name) for name, size in sizes.items()}
    try:
        shape = validate(ModelShape, pattern.model.model_dump() | sizes)
    except MalformedError as error:
        raise InputError(f"There is no model of that shape: {error}") from None
    cut = None if cut is None else within(cut, range(1, layers), "cut")
    plan = pattern.model_copy(update={"name": "new_model", "model": shape})
    module = initial_model(shape, unit.seed, cut).to(_device(device))
    return Model(module.requires_grad_(False), plan, unit)


def _unit(seed: int, arm: str) -> Unit:
    if arm not in ARMS:
        raise InputError(f"There is no arm {arm!r}. Choose from {', '.join(ARMS)}.")
    if isinstance(seed, bool) or not isinstance(seed, Integral) or not 0 <= seed <= MAX_INTEGER:
        raise InputError(f"A seed is a whole number from 0 to 2^53 - 1, and not {seed!r}.")
    return Unit(int(seed), cast(Arm, arm))


def _device(request: str) -> str:
    if (request := str(request)) not in ("auto", "cpu", "cuda"):
        raise InputError(f"There is no device {request!r}. Choose from auto, cpu, cuda.")
    return available_devices(request)[0]


def _record(folder: Folder, unit: Unit) -> UnitRecord:
    """A unit's record, which has its weights' hash. A finished bundle vouches for it in turn."""
    path = layout.record(unit)
    if not folder.exists(INVENTORY):
        if not folder.exists(path):
            raise InputError(f"{folder.root} has not finished {unit}. Resume `jspace execute`.")
        return folder.document(path, UnitRecord)
    listed = {entry.path: entry for entry in read_inventory(folder).files}
    needed = [f"{PREREG}/{SEAL}", path]
    for name in needed:
        if name not in listed:
            raise folder.fault(name, "is not in the inventory")
    for mismatch in mismatches(folder, [listed[name] for name in needed]):
        raise mismatch
    record = folder.document(path, UnitRecord)
    if (record.seed, record.arm) != unit:
        raise folder.fault(path, f"is the record of another unit than {unit}")
    for entry in record.checkpoints:
        if listed.get(entry.path, entry) != entry:
            raise folder.fault(entry.path, f"has one hash in {path} and another in {INVENTORY}")
    return record
