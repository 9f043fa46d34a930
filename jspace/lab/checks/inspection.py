"""The lab's part in an audit, check by check."""

from collections.abc import Iterator

from jspace.audit.common import SEAL_PATH
from jspace.audit.examiner import Case, Kind, Recomputed
from jspace.audit.findings import Finding, at, from_faults
from jspace.bundle.inventory import Inventory
from jspace.errors import InputError
from jspace.lab import layout
from jspace.lab.analysis.summary import summarize
from jspace.lab.arithmetic.panels import build_panels
from jspace.lab.checks.controls import control_findings
from jspace.lab.checks.documents import schema_findings
from jspace.lab.checks.scoring import scoring_findings
from jspace.lab.checks.sealed import panel_findings, sealed_lock_findings, sealed_paths
from jspace.lab.gathering import Gathered
from jspace.lab.plan.model import LabPlan
from jspace.lab.report import LIMITS, sections
from jspace.lab.terms import CLAIM, CONTRASTS
from jspace.prereg.seal import Seal
from jspace.storage.values import differences

# These read the tables, and so cannot pass while one is unusable.
_OF_ROWS = ("scoring", "controls", "selection", "statistics", "claim")


def inspect(case: Case[LabPlan]) -> Recomputed | None:
    seal, plan, found = case.seal, case.plan, case.found
    try:
        # Every later check uses these, and so does not depend on the stored ones.
        panels = build_panels(plan)
    except InputError as error:
        found["panels"] += at(SEAL_PATH, [str(error)])
        case.block(SEAL_PATH, "completeness", "schemas", *_OF_ROWS)
        return None
    run = Gathered(case.folder, plan, panels)

    found["seal"] += _source_findings(run, seal)
    found["panels"] += panel_findings(seal, plan, panels)
    found["completeness"] += from_faults(*run.incomplete)
    found["schemas"] += schema_findings(run)
    found["scoring"] += scoring_findings(run)
    found["controls"] += control_findings(run)
    found["selection"] += [*sealed_lock_findings(seal, plan), *from_faults(*run.misplaced)]
    if run.faults:
        case.block(run.faults[0].path, "completeness", *_OF_ROWS)
        return None

    summary = summarize(plan, seal.digest, run.units)
    if summary.lock is None and case.folder.exists(layout.LOCK):
        found["selection"] += at(layout.LOCK, ["the tables give no lock"])
    if case.inventory is not None:
        found["completeness"] += _checkpoint_findings(run, case.inventory)
    documents = run.conclusions(summary)
    return Recomputed(run.paths, documents, summary.contrasts, summary.evidence, sections(summary))


LAB = Kind(
    plan=LabPlan,
    checks=("seal", "panels", "completeness", "schemas", *_OF_ROWS),
    inspect=inspect,
    sealed_paths=lambda plan, seal: sealed_paths(plan),
    contrast_names=lambda plan: CONTRASTS,
    outside_checks=lambda plan: ["lock", "replay"] if plan and plan.statistics else ["replay"],
    owners={
        "specificity": "statistics",
        "rates": "statistics",
        "missing_assays": "claim",
        "below_floors": "claim",
        "": "selection",
    },
    limits=LIMITS,
    claim=CLAIM,
    no_evidence="NONE",
    is_optional=layout.is_checkpoint,
)


def _source_findings(run: Gathered, seal: Seal) -> Iterator[Finding]:
    for data in run.units:
        strangers = sorted(
            {each.source for each in data.record.environments} - {seal.document.source_digest}
        )
        messages = (f"the seal does not allow its source {digest}" for digest in strangers)
        yield from at(layout.record(data.unit), messages)


def _checkpoint_findings(run: Gathered, inventory: Inventory) -> Iterator[Finding]:
    """The listed checkpoints are those that the units wrote, whether or not they were shared."""
    listed = {entry.path: entry for entry in inventory.files}
    for entry in (entry for data in run.units for entry in data.record.checkpoints):
        found = listed.get(entry.path, entry)
        yield from at(entry.path, differences(entry.model_dump(), found.model_dump(), "unit.json"))
