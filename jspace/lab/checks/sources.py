"""The lab's part of the `seal` check: amendments cover each source that ran, and say when."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from jspace.audit.findings import Finding, at
from jspace.errors import BadFileError
from jspace.lab import layout
from jspace.lab.gathering import Gathered
from jspace.lab.records import Environment, Migration
from jspace.lab.terms import Unit
from jspace.prereg.seal import Seal
from jspace.storage.values import differences


def source_findings(
    run: Gathered, seal: Seal, migrations: tuple[Migration, ...]
) -> Iterator[Finding]:
    for data in run.units:
        ran = {each.source for each in data.record.environments}
        strangers = sorted(ran - set(seal.sources))
        messages = (f"ran the source {each}, which no amendment allows" for each in strangers)
        yield from at(layout.record(data.unit), messages)
        if not strangers and not _in_order(data.record.environments, seal.sources):
            message = "environments: must start at step 0, and take the sources in their order"
            yield Finding(path=layout.record(data.unit), message=message)

    chain = [[a.digest, *seal.sources[a.number - 1 : a.number + 1]] for a in seal.amendments]
    found = [[each.amendment, each.from_source, each.to_source] for each in migrations]
    if chain != found:
        yield from at(layout.MIGRATION, differences(chain, found, "the migrations' digests"))
        return
    for number, migration in enumerate(migrations, 1):
        problems = _migration_problems(run, migration, seal.sources[:number], seal.sources[number:])
        yield from at(layout.MIGRATION, (f"amendment {number}: {each}" for each in problems))


def _in_order(history: Sequence[Environment], sources: Sequence[str]) -> bool:
    remaining = iter(sources)  # `in` consumes it, which tests for a subsequence
    changes = (source for source, _ in groupby(each.source for each in history))
    return history[0].from_step == 0 and all(source in remaining for source in changes)


def describe_progress(run: Gathered, migration: Migration) -> str:
    steps, total = [each.step for each in migration.resumed_from], run.plan.training.steps
    if not any(steps) and not migration.tables:
        return "The authors record that the run had not begun."
    partway = [
        f"{Unit(u.seed, u.arm)} at step {u.step:,}"
        for u in migration.resumed_from
        if 0 < u.step < total
    ]
    stages = [
        entry.path.split("/")[0] for entry in migration.tables if "derangement" not in entry.path
    ]
    tables = ", ".join(
        f"{stages.count(name)} {name}" for name in ("behavior", "geometry", "causal")
    )
    return (
        f"The authors record that by then {steps.count(total)} of {len(steps)} units were trained, "
        f"{steps.count(0)} had no saved step, and {len(partway)} resumed"
        f"{' (' + ', '.join(partway) + ')' if partway else ''}. "
        f"Result tables that they could already read: {tables}."
    )


def _migration_problems(
    run: Gathered, migration: Migration, earlier: list[str], later: list[str]
) -> Iterator[str]:
    """An author gains by understating how much had been seen, so that is what is tested."""
    steps = {Unit(each.seed, each.arm): each.step for each in migration.resumed_from}
    if list(steps) != run.plan.units:
        yield "resumed_from does not list each unit"
        return
    listed = {entry.path for entry in migration.tables}
    for entry in migration.tables:
        try:
            if run.folder.entry(entry.path) != entry:
                yield f"{entry.path} already existed, and has changed since"
        except BadFileError:
            yield f"{entry.path} already existed, and is gone"
    for data in run.units:
        # A source that ran on both sides of the amendment says nothing about when.
        history = [e for e in data.record.environments if e.source in later]
        if any(each.source in earlier for each in history):
            continue
        reached = history[0].from_step if history else data.record.steps
        if not reached <= steps[data.unit] <= data.record.steps:
            yield f"{data.unit} had reached step {reached}, and not {steps[data.unit]}"
        for path in () if history else filter(run.folder.exists, layout.stage_tables(data.unit)):
            if path not in listed:
                yield f"{path} already existed, and is not listed"
