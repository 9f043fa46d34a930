"""The audit of a lab bundle, check by check."""

from collections.abc import Iterator

from jspace.audit.common import SEAL_PATH, integrity, listing_findings, seal_findings
from jspace.audit.findings import Check, Finding, at, blocked_by, from_faults
from jspace.audit.result import AUDIT_LIMITS, Audit, Examination, rows_are_sound, verdict, withheld
from jspace.bundle.inventory import INVENTORY, Inventory, contents
from jspace.bundle.results import PREREG
from jspace.errors import BadFileError, InputError
from jspace.lab import layout
from jspace.lab.analysis.summary import summarize
from jspace.lab.arithmetic.panels import build_panels
from jspace.lab.checks.controls import control_findings
from jspace.lab.checks.documents import conclusion_findings, schema_findings
from jspace.lab.checks.scoring import scoring_findings
from jspace.lab.checks.sealed import panel_findings, sealed_lock_findings, sealed_paths
from jspace.lab.gathering import Gathered
from jspace.lab.plan.model import LabPlan
from jspace.lab.records import Summary
from jspace.lab.report import LIMITS, sections
from jspace.lab.terms import CLAIM, CONTRASTS
from jspace.prereg.seal import Seal
from jspace.storage.folder import Folder
from jspace.storage.values import differences

CHECKS = (
    "seal",
    "panels",
    "completeness",
    "schemas",
    "scoring",
    "controls",
    "selection",
    "statistics",
    "claim",
)
# These read the tables, and so cannot pass while one is unusable.
_NEED_TABLES = ("completeness", "scoring", "controls", "selection", "statistics", "claim")


def examine(folder: Folder) -> Examination:
    intact, inventory = integrity(folder, contents(folder), layout.is_checkpoint)
    seal, plan, summary = None, None, None
    try:
        seal = Seal.open(folder.within(PREREG))
        plan = seal.plan(LabPlan)
    except BadFileError as fault:
        found = {name: [blocked_by(SEAL_PATH)] for name in CHECKS} | {"seal": from_faults(fault)}
    else:
        found, summary = _findings(folder, seal, plan, inventory)

    checks = [intact, *(Check.of(name, found[name]) for name in CHECKS)]
    outside = ["registration", *(["lock"] if plan and plan.statistics else []), "replay"]
    checks += [Check(name=name, status="not_checked") for name in outside]
    summary = summary if rows_are_sound(checks) else None
    audit = Audit(
        verdict=verdict(checks),
        seal=seal.digest if seal else None,
        claim=CLAIM,
        evidence=summary.evidence if summary else "NONE",
        checks=tuple(checks),
        contrasts=summary.contrasts if summary else withheld(CONTRASTS),
        limits=(*LIMITS, *AUDIT_LIMITS),
    )
    return Examination(audit, sections(summary) if summary else ())


def _findings(
    folder: Folder, seal: Seal, plan: LabPlan, inventory: Inventory | None
) -> tuple[dict[str, list[Finding]], Summary | None]:
    found: dict[str, list[Finding]] = {name: [] for name in CHECKS}
    found["seal"] += seal_findings(folder, seal, inventory, sealed_paths(plan))
    try:
        # Every later check uses these, and so does not depend on the stored ones.
        panels = build_panels(plan)
    except InputError as error:
        blocked = {name: [blocked_by(SEAL_PATH)] for name in CHECKS[1:]}
        return found | blocked | {"panels": at(SEAL_PATH, [str(error)])}, None
    run = Gathered(folder, plan, panels)

    found["seal"] += _source_findings(run, seal)
    found["panels"] += panel_findings(seal, plan, panels)
    found["completeness"] += from_faults(*run.incomplete)
    found["schemas"] += schema_findings(run)
    found["scoring"] += scoring_findings(run)
    found["controls"] += control_findings(run)
    found["selection"] += [*sealed_lock_findings(seal, plan), *from_faults(*run.misplaced)]
    if run.faults:
        for name in _NEED_TABLES:
            found[name] = found[name] or [blocked_by(run.faults[0].path)]
        return found, None

    summary = summarize(plan, seal.digest, run.units)
    conclusions = run.conclusions(summary)
    for name, findings in conclusion_findings(run, conclusions).items():
        found[name] += findings
    if inventory is None:
        found["completeness"].append(blocked_by(INVENTORY))
    else:
        found["completeness"] += listing_findings(seal, inventory, [*run.paths, *conclusions])
        found["completeness"] += _checkpoint_findings(run, inventory)
    return found, summary


def _source_findings(run: Gathered, seal: Seal) -> Iterator[Finding]:
    for data in run.units:
        strangers = sorted(set(data.record.sources) - {seal.document.source_digest})
        messages = (f"sources: the seal does not allow {digest}" for digest in strangers)
        yield from at(layout.record(data.unit), messages)


def _checkpoint_findings(run: Gathered, inventory: Inventory) -> Iterator[Finding]:
    """The listed checkpoints are those that the units wrote, whether or not they were shared."""
    listed = {entry.path: entry for entry in inventory.files}
    for entry in (entry for data in run.units for entry in data.record.checkpoints):
        found = listed.get(entry.path, entry)
        yield from at(entry.path, differences(entry.model_dump(), found.model_dump(), "unit.json"))
