"""The seal: a folder that fixes a plan, its data and the source under one digest."""

import shutil
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from jspace.errors import BadFileError, InputError, MalformedError, MissingFileError, RunError
from jspace.prereg.plan import Plan, TypedPlan, parse_toml
from jspace.prereg.source import pack, running_source, source_digest, unpack
from jspace.storage.documents import (
    Digest,
    Document,
    FileEntry,
    canonical_json,
    sha256,
    validate,
)
from jspace.storage.folder import GITATTRIBUTES, NO_CONVERSION, WORK, Folder, replace, writing
from jspace.storage.hashes import mismatches
from jspace.storage.values import differences
from jspace.version import __version__

SEAL, PLAN, SOURCE = "seal.json", "plan.toml", "source.zip"
# Fixes the streams, the panels and the statistics. A change to any of them needs a new number.
METHOD_VERSION = 1

P = TypeVar("P", bound=Plan)


class SealDocument(Document):
    """`seal.json`. The seal digest is the SHA-256 of its stored bytes."""

    method_version: Literal[1]
    jspace_version: str
    plan: dict[str, Any]
    files: tuple[FileEntry, ...]
    source_digest: Digest


@dataclass(frozen=True)
class Seal:
    """A seal as it lies on disk."""

    folder: Folder
    digest: str
    document: SealDocument

    @classmethod
    def open(cls, folder: Folder) -> "Seal":
        digest = sha256(folder.read(SEAL))
        folder.require_known(SEAL, method_version=METHOD_VERSION)
        return cls(folder, digest, folder.document(SEAL, SealDocument))

    @property
    def paths(self) -> list[str]:
        """Every file of the folder, with `seal.json` last."""
        return [GITATTRIBUTES, *(entry.path for entry in self.document.files), SEAL]

    def plan(self, model: type[P]) -> P:
        """The sealed plan. It must be whole: no value may come from this release's defaults."""
        try:
            plan = validate(model, self.document.plan)
        except MalformedError as error:
            raise self.folder.fault(SEAL, *(f"plan: {p}" for p in error.problems)) from None
        if plan.model_dump(mode="json") != self.document.plan:
            raise self.folder.fault(SEAL, "plan: is not fully resolved")
        return plan

    def faults(self) -> list[BadFileError]:
        """The sealed files that differ from `seal.json`."""
        faults = mismatches(self.folder, self.document.files)
        try:
            found = source_digest(self.folder.parse(SOURCE, unpack))
        except MissingFileError:
            return faults  # found above, if it is listed
        except BadFileError as fault:
            return [*faults, fault]
        problems = differences(self.document.source_digest, found, "source digest")
        return [*faults, *(self.folder.fault(SOURCE, problem) for problem in problems)]

    def typed_plan_faults(self, plan: Plan) -> list[BadFileError]:
        """People read the typed plan, so it must resolve to the sealed one exactly."""

        def compare(data: bytes) -> list[str]:
            typed = validate(type(plan), plan.complete(parse_toml(data))).model_dump(mode="json")
            return list(differences(self.document.plan, typed, tolerance=0))

        try:
            return [self.folder.fault(PLAN, each) for each in self.folder.parse(PLAN, compare)]
        except BadFileError as fault:
            return [fault]

    def require_intact(self, model: type[Plan]) -> None:
        if faults := self.faults() or self.typed_plan_faults(self.plan(model)):
            lines = "".join(f"\n  {fault}" for fault in faults)
            raise RunError(
                f"The seal at {self.folder.locate('')} has changed since it was made:{lines}\n"
                "Restore its files. To change the plan, seal it again into a new folder."
            )

    def require_running_source(self) -> None:
        sealed, running = self.document.source_digest, source_digest(running_source())
        if sealed != running:
            raise RunError(
                f"The seal at {self.folder.locate('')} is for source {sealed} "
                f"(jspace {self.document.jspace_version}), but source {running} is running. "
                f"Run the code in its {SOURCE}, or seal the plan again into a new folder."
            )

    def copy_to(self, target: Folder) -> None:
        for path in self.paths:
            target.write(path, NO_CONVERSION if path == GITATTRIBUTES else self.folder.read(path))


def write_seal(
    target: Path, typed: TypedPlan, plan: Plan, files: Mapping[str, bytes]
) -> tuple[Seal, bool]:
    """Seal `plan` with `files`, all at once or not at all. Also says whether the seal is new."""
    source = running_source()
    contents = {PLAN: typed.text, SOURCE: pack(source), **files}
    document = SealDocument(
        method_version=1,
        jspace_version=__version__,
        plan=plan.model_dump(mode="json"),
        files=tuple(FileEntry.of(path, contents[path]) for path in sorted(contents)),
        source_digest=source_digest(source),
    )
    if (target / SEAL).exists():
        existing = Seal.open(Folder(target))
        _require_same(existing, document)
        existing.require_intact(type(plan))
        return existing, False
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise InputError(f"{target} exists and is not a seal. Choose another folder with -o.")

    contents |= {GITATTRIBUTES: NO_CONVERSION, SEAL: canonical_json(document.model_dump())}
    draft = Folder(target.absolute().parent / f".seal-{uuid.uuid4().hex}")
    try:
        for path, data in contents.items():
            draft.write(path, data)
        with writing(target):
            draft.locate(WORK).rmdir()
            if target.exists():
                target.rmdir()
            replace(draft.root, target)
    finally:
        shutil.rmtree(draft.root, ignore_errors=True)
    return Seal.open(Folder(target)), True


def _require_same(existing: Seal, new: SealDocument) -> None:
    def inputs(document: SealDocument) -> dict[str, object]:
        # The plan and the source fix the content of the files left out here, but not their bytes.
        given = [
            entry
            for entry in document.files
            if entry.path not in (PLAN, SOURCE) and not entry.path.startswith("panels/")
        ]
        return {"plan": document.plan, "source": document.source_digest, "set of files": given}

    old = inputs(existing.document)
    if changed := [name for name, value in inputs(new).items() if value != old[name]]:
        raise InputError(
            f"{existing.folder.root} holds a seal with a different {' and '.join(changed)}, and a "
            "seal is never overwritten. Give the plan a new name, or choose a folder with -o."
        )
