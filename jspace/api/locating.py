"""Finding the plan, the seal or the bundle that a user means, and telling its kind."""

from os import PathLike
from pathlib import Path

from jspace.audit.common import SEAL_PATH
from jspace.bundle.inventory import INVENTORY
from jspace.bundle.results import PREREG, RESOLVED
from jspace.comparison.plan import ComparisonPlan
from jspace.comparison.records import MEASUREMENTS, RECORD
from jspace.errors import BadFileError, InputError
from jspace.lab.plan.model import LabPlan
from jspace.lab.plan.profile import PROFILES, profile_text
from jspace.prereg.plan import TypedPlan, unusable
from jspace.prereg.seal import SEAL, Seal
from jspace.storage.folder import Folder

Location = str | PathLike[str]


def typed_plan(plan: Location) -> TypedPlan:
    path = Path(plan)
    if isinstance(plan, str) and plan in PROFILES and not path.is_file():
        return TypedPlan.parse(plan, profile_text(plan))
    if not path.exists():
        raise InputError(
            f"There is no plan {path}. Write one with `jspace prereg init PROFILE`, "
            f"or name a profile: {', '.join(PROFILES)}."
        )
    return TypedPlan.read(path)


def is_comparison(typed: TypedPlan) -> bool:
    if (kind := typed.values.get("kind")) not in ("lab", "comparison"):
        found = "and it is missing" if kind is None else f"found {kind!r}"
        raise unusable(typed.origin, f'kind: expected "lab" or "comparison", {found}')
    return bool(kind == "comparison")


def open_seal(location: Location | None, kind: str | None = None) -> Seal:
    """An intact seal, which must be of `kind` if that is given."""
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
    model, command = (LabPlan, "execute") if sealed.kind == "lab" else (ComparisonPlan, "record")
    sealed.require_intact(model)
    if kind not in (None, sealed.kind):
        raise InputError(f"{location} seals a {sealed.kind} study. Use `jspace {command}` for it.")
    return sealed


def open_bundle(root: Path) -> Folder:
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


def holds_comparison(bundle: Folder) -> bool:
    try:
        return Seal.open(bundle.within(PREREG)).kind == "comparison"
    except BadFileError:  # the audit will fail; the layout says under which checks
        return bundle.exists(RECORD) or bundle.exists(MEASUREMENTS)
