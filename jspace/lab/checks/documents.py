"""Checks of the JSON files: that they validate, and that they say what the tables give."""

from collections.abc import Iterator, Mapping
from typing import Any

from jspace.audit.findings import Finding, at, from_faults
from jspace.errors import BadFileError, MalformedError
from jspace.lab import layout
from jspace.lab.gathering import Gathered
from jspace.lab.records import (
    ConfirmationStatistics,
    ControlAudits,
    Event,
    Runtime,
    Summary,
    WorkspaceLock,
)
from jspace.storage.documents import Document, parse_json, validate
from jspace.storage.values import differences

# The check that answers for each key of a concluding document. Every other key is `selection`'s.
_OWNERS = {
    "seal": "seal",
    "contrasts": "statistics",
    "specificity": "statistics",
    "rates": "statistics",
    "claim": "claim",
    "missing_assays": "claim",
    "evidence": "claim",
    "below_floors": "claim",
}


def schema_findings(run: Gathered) -> Iterator[Finding]:
    """The tables were validated as they were gathered; this adds the remaining files."""
    yield from from_faults(*run.malformed)
    models: dict[str, type[Document]] = {
        layout.RUNTIME: Runtime,
        layout.SUMMARY: Summary,
        layout.STATISTICS: ConfirmationStatistics,
        layout.LOCK: WorkspaceLock,
        **{layout.control_audits(seed): ControlAudits for seed in run.plan.seeds},
    }
    logs = [layout.PROGRESS, *map(layout.progress, run.plan.units)]
    # A file that is missing is a matter for `completeness`.
    for path in filter(run.folder.exists, [*models, *logs]):
        try:
            if path in models:
                run.folder.document(path, models[path])
            else:
                run.folder.parse(path, _validate_log)
        except BadFileError as fault:
            yield from from_faults(fault)


def conclusion_findings(
    run: Gathered, recomputed: Mapping[str, Document]
) -> dict[str, list[Finding]]:
    """Where the reported conclusions differ from the recomputed ones, by check."""
    found: dict[str, list[Finding]] = {name: [] for name in ("selection", *_OWNERS.values())}
    for path, document in recomputed.items():
        expected: dict[str, Any] = document.model_dump(mode="json")
        try:
            for problem in differences(expected, run.folder.json(path)):
                keys = problem.split(":")[0].replace("[", ".").split(".")
                owner = next((_OWNERS[key] for key in keys if key in _OWNERS), "selection")
                found[owner] += at(path, [problem])
        except BadFileError as fault:
            for owner in {_OWNERS.get(key, "selection") for key in expected} - {"seal"}:
                found[owner] += from_faults(fault)
    if layout.LOCK not in recomputed and run.folder.exists(layout.LOCK):
        found["selection"] += at(layout.LOCK, ["the tables give no lock"])
    return found


def _validate_log(data: bytes) -> None:
    for number, line in enumerate(data.splitlines(), 1):
        try:
            validate(Event, parse_json(line))
        except MalformedError as error:
            raise MalformedError(*(f"line {number}: {p}" for p in error.problems)) from None
