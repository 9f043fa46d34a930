"""Writing, sizing, sealing and amending a plan."""

import math
from dataclasses import dataclass
from pathlib import Path

from jspace.api.locating import Location, is_comparison, open_seal, typed_plan
from jspace.audit.result import Section
from jspace.audit.text import power_section
from jspace.bundle.inventory import INVENTORY
from jspace.bundle.results import PREREG
from jspace.comparison import sealing as comparison_sealing
from jspace.comparison.plan import ComparisonPlan
from jspace.errors import InputError, RunError
from jspace.lab import sealing as lab_sealing
from jspace.lab.plan.profile import PROFILES, profile_text
from jspace.prereg import signatures, timestamps
from jspace.prereg.attestations import SIGNATURE, TIMESTAMP, store_attestation
from jspace.prereg.plan import Plan, unusable
from jspace.prereg.seal import PLAN, SEAL, write_seal
from jspace.prereg.source import running_source
from jspace.storage.folder import Folder


@dataclass(frozen=True)
class Sealed:
    """A seal on disk. `created` is false if the same plan had already been sealed there."""

    path: Path
    digest: str
    kind: str
    created: bool
    notes: tuple[str, ...]


def template(profile: str) -> bytes:
    if profile == "comparison":
        return comparison_sealing.template()
    if profile not in PROFILES:
        choices = ", ".join(["comparison", *PROFILES])
        raise InputError(f"There is no profile {profile!r}. Choose from {choices}.")
    return profile_text(profile)


def power(plan: Location, effect: float, spread: float) -> Section:
    """The power of a plan file's, a seal's or a profile's registered analysis."""
    if not (math.isfinite(effect + spread) and spread >= 0 and abs(effect) + spread < 1e15):
        raise InputError(
            "The effect and the spread must be below 1e15, and the spread not negative."
        )
    typed = typed_plan(Path(plan, PLAN) if Path(plan, SEAL).exists() else plan)
    if is_comparison(typed):
        design = typed.resolve(ComparisonPlan).design
    else:
        design = lab_sealing.registered_design(typed)
    if effect < 0 and any(each.direction != "two-sided" for each in design.hypotheses):
        raise InputError(
            "--effect is the gain in the registered direction, so give it as a positive number."
        )
    return power_section(design, effect, spread)


def seal(
    plan: Location = "plan.toml",
    output: Location | None = None,
    *,
    lock: Location | None = None,
    sign: Location | None = None,
    timestamp: str | None = None,
) -> Sealed:
    """Seal a plan file or a profile into `output`, which is `prereg/<name>` by default.

    A confirmation needs `lock`: the `workspace_lock.json` of a discovery bundle that verifies.
    `sign` is an SSH private key, and `timestamp` the URL of an RFC 3161 authority.
    """
    typed = typed_plan(plan)
    resolved: Plan
    if is_comparison(typed):
        if lock is not None:
            raise unusable(typed.origin, "it is a comparison, which takes no lock; drop --lock")
        resolved, files = comparison_sealing.prepare(typed, Path(plan).parent)
        notes = comparison_sealing.design_notes(resolved, files)
    else:
        resolved, files = lab_sealing.prepare(typed, None if lock is None else Path(lock))
        notes = lab_sealing.design_notes(resolved)
    target = Path(PREREG, resolved.name) if output is None else Path(output)
    _require_open(target)
    sealed, created = write_seal(target, typed, resolved, files)
    notes += _attest(*sealed.documents[0], sign, timestamp)
    return Sealed(target, sealed.digest, resolved.kind, created, tuple(notes))


def amend(location: Location, reason: str, sign: Location | None, timestamp: str | None) -> Sealed:
    """Allow the running source, or a comparison's files as they now are in the current folder."""
    sealed = open_seal(location)
    _require_open(Path(location))
    if (
        not 0 < len(reason := reason.strip()) <= 10_000
        or not reason.replace("\n", "").isprintable()
    ):
        raise InputError("--reason must say what changed and why, in at most 10,000 characters.")
    if sealed.seals_own_code:
        code = running_source()
    else:
        if not comparison_sealing.is_plans_folder(sealed, Path()):
            raise InputError(
                "Run this in the folder of the plan, unchanged: its `files` start there."
            )
        code = comparison_sealing.listed_files(sealed.plan(ComparisonPlan), Path())
    before = sealed.code(len(sealed.amendments))
    sealed, created = sealed.amend(reason, code)
    notes = [f"Changed: {p}" for p in sorted({*before, *code}) if before.get(p) != code.get(p)]
    notes += _attest(*sealed.documents[-1], sign, timestamp)
    return Sealed(Path(location), sealed.digests[-1], sealed.kind, created, tuple(notes))


def attest(location: Location, sign: Location | None, timestamp: str | None) -> list[str]:
    """Sign or timestamp a seal and each of its amendments, whatever source is running."""
    if sign is None and timestamp is None:
        raise InputError("Give --sign, --timestamp or both.")
    sealed = open_seal(location)
    _require_open(Path(location))
    return [note for each in sealed.documents for note in _attest(*each, sign, timestamp)]


def _attest(folder: Folder, name: str, key: Location | None, authority: str | None) -> list[str]:
    notes, message = [], folder.read(name)
    try:
        if key is not None:
            path = store_attestation(folder, signatures.sign(message, Path(key)), SIGNATURE)
            notes.append(f"Signed: {folder.prefix}{path}")
        if authority is not None:
            reply = timestamps.request_timestamp(message, authority)
            notes.append(
                f"Timestamped: {folder.prefix}{store_attestation(folder, reply, TIMESTAMP)}"
            )
    except (InputError, RunError) as error:
        kept = f"{folder.locate(name)} is in place; repeat the command to add what it lacks."
        raise type(error)(f"{error}\n{kept}") from None
    return notes


def _require_open(seal: Path) -> None:
    if (seal.resolve().parent / INVENTORY).exists():
        raise InputError(f"{seal} is part of a finished bundle, which is never changed.")
