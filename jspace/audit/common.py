"""The checks that every bundle gets, whatever its kind of study."""

from collections.abc import Callable, Collection, Iterable, Iterator

from jspace.audit.findings import Check, Finding, at, from_faults
from jspace.bundle.inventory import INVENTORY, Contents, Inventory, read_inventory
from jspace.bundle.results import PREREG, RESOLVED, common_paths
from jspace.errors import BadFileError, MissingFileError
from jspace.prereg.plan import Plan
from jspace.prereg.seal import PLAN, SEAL, Seal
from jspace.prereg.source import SOURCE
from jspace.storage.folder import GITATTRIBUTES, Folder
from jspace.storage.hashes import mismatches
from jspace.storage.names import is_litter, unlisted
from jspace.storage.values import differences

SEAL_PATH = f"{PREREG}/{SEAL}"


def read_seal(bundle: Folder) -> Seal | BadFileError:
    """A bundle's copy of its seal, or what is wrong with it, which an audit must report."""
    try:
        return Seal.open(bundle.within(PREREG))
    except BadFileError as fault:
        return fault


def integrity(
    folder: Folder, present: Contents, is_optional: Callable[[str], bool]
) -> tuple[Check, Inventory | None]:
    """Every file matches the inventory, and none is unlisted."""
    notes = [Finding(path=p, message="is not part of the bundle") for p in sorted(present.litter)]
    try:
        inventory = read_inventory(folder)
    except MissingFileError:
        message = "is missing: the run has not finished, or this copy of it is incomplete"
        return Check.of("integrity", at(INVENTORY, [message]), notes), None
    except BadFileError as fault:
        return Check.of("integrity", from_faults(fault), notes), None

    # Whatever is listed is checked, under any name. Only older releases sealed such names.
    checked = tuple(f"{entry.path}/" for entry in inventory.files if is_litter(entry.path))
    notes = [n for n in notes if not any(path.startswith(f"{n.path}/") for path in checked)]
    findings = []
    for mismatch in mismatches(folder, inventory.files):
        # `cp results/*` leaves the first behind, and it holds no evidence.
        optional = mismatch.path in (GITATTRIBUTES, f"{PREREG}/{GITATTRIBUTES}")
        if isinstance(mismatch, MissingFileError) and (optional or is_optional(mismatch.path)):
            notes += at(mismatch.path, ["is absent, which is allowed"])
        else:
            findings += from_faults(mismatch)
    listed = {INVENTORY, *(entry.path for entry in inventory.files)}
    for path in unlisted(present.files, listed):
        findings += at(path, ["is not in the inventory"])
    return Check.of("integrity", findings, notes), inventory


def sealed_file_findings(seal: Seal, plan: Plan, sealed: Iterable[str]) -> Iterator[Finding]:
    """The seal holds the files `sealed` and its own, unchanged, and no others."""
    yield from from_faults(*seal.faults(type(plan)), *seal.typed_plan_faults(plan))
    expected, listed = {PLAN, SOURCE, *sealed}, {entry.path for entry in seal.document.files}
    document = f"{seal.folder.prefix}{SEAL}"
    yield from at(document, (f"does not list {path}" for path in sorted(expected - listed)))
    yield from at(document, (f"lists the stray file {p}" for p in sorted(listed - expected)))


def seal_findings(
    folder: Folder, seal: Seal, plan: Plan, inventory: Inventory | None, sealed: Collection[str]
) -> Iterator[Finding]:
    """The seal's files are as they were sealed, and the bundle is of that seal."""
    yield from sealed_file_findings(seal, plan, sealed)
    if inventory is not None:
        yield from at(INVENTORY, differences(seal.digest, inventory.seal, "seal"))

    try:
        yield from at(RESOLVED, differences(seal.document.plan, folder.json(RESOLVED), tolerance=0))
    except BadFileError as fault:
        yield from from_faults(fault)


def listing_findings(seal: Seal, inventory: Inventory, paths: Collection[str]) -> Iterator[Finding]:
    """The inventory lists the files that the study calls for, and no others."""
    expected, listed = {*common_paths(seal), *paths}, {entry.path for entry in inventory.files}
    for path in sorted(expected - listed):
        yield Finding(path=path, message="is called for, but is not in the inventory")
    for path in sorted(listed - expected):
        yield Finding(path=path, message="is not called for by the seal and the recomputed results")
