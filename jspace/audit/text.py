"""Results and audits as plain text."""

import textwrap
from collections.abc import Iterator, Sequence

from jspace.audit.findings import Finding
from jspace.audit.result import Audit, Examination, Section
from jspace.errors import printable
from jspace.stats.contrasts import Contrast
from jspace.stats.design import MAX_SEEDS_SEARCHED, STUDIES, TARGET_POWER, Design

_SHOWN = 12  # findings or notes of one check
_ALIKE = 3  # files with the same note that are each named
_DIFF_LINES = 200
_COLUMNS = 100
NEEDS = {
    "registration": "--expect-seal, --signers or --tsa-roots",
    "lock": "--discovery",
    "replay": "--replay",
}


def number(value: float | None, spec: str = ".3f") -> str:
    return "-" if value is None else format(value, spec)


def headline(audit: Audit) -> str:
    """The result in a sentence or two, so that a verified bundle is not read as a positive one."""
    if not audit.verified:
        return "The bundle does not hold up. Do not rely on the conclusions that it reports."
    groups: dict[str, list[str]] = {}
    for contrast in audit.contrasts:
        groups.setdefault(contrast.status.replace("_", " ").capitalize(), []).append(contrast.name)
    results = " ".join(f"{status}: {', '.join(names)}." for status, names in groups.items())
    return f"The reported conclusions follow from the rows and the seal. {results}"


def folded(notes: Sequence[Finding]) -> Iterator[Finding]:
    """One note for any that many files share, as when a bundle comes without its checkpoints."""
    alike: dict[str, list[Finding]] = {}
    for note in notes:
        alike.setdefault(note.message, []).append(note)
    for message, group in alike.items():
        if len(group) <= _ALIKE:
            yield from group
        else:
            others = f"likewise {len(group) - 1:,} more files, which --json lists"
            yield Finding(path=group[0].path, message=f"{message}; {others}")


def contrast_section(contrasts: Sequence[Contrast]) -> Section:
    rows, lines = [], []
    for contrast in contrasts:
        low, high = contrast.ci_low, contrast.ci_high
        rows.append(
            [
                contrast.name,
                contrast.status,
                str(len(contrast.seed_effects)),
                number(contrast.mean_effect, "+.4g"),
                "-" if low is None else f"[{low:+.4g}, {high:+.4g}]",
                number(contrast.p_value, ".4g"),
                number(contrast.p_holm, ".4g"),
                ", ".join(map(str, contrast.excluded_seeds)) or "none",
            ]
        )
        if causes := [
            obstacle.cause.replace("_", " ")
            + ("" if obstacle.seed is None else f" in seed {obstacle.seed}")
            for obstacle in contrast.obstacles
        ]:
            lines.append(f"{contrast.name} is not evaluable: {'; '.join(causes)}.")
    columns = ["contrast", "status", "seeds", "effect", "interval", "p", "Holm p", "excluded seeds"]
    return Section(
        "Contrasts: the treatment's lead over the strongest control", columns, rows, lines
    )


def power_section(design: Design, effect: float, spread: float) -> Section:
    cases = {"the seeds": False} | ({"noise in the items": True} if design.has_items else {})
    rows = [
        [name, cause, f"{power:.2f}", str(needed or f"not within {MAX_SEEDS_SEARCHED}")]
        for cause, item_noise in cases.items()
        for name, power, needed in design.power(effect, spread, item_noise)
    ]
    lines = [
        f"From {STUDIES:,} simulated studies with normal effects, in which the other contrasts "
        "show nothing. No number of seeds makes up for an effect below minimum_effect."
    ]
    if design.has_items:
        lines.append(
            "Most studies lie between the two cases. An effect that differs between items in the "
            "same way for all seeds would lower both."
        )
    return Section(
        f"Power with {design.seeds} seeds, for an effect of {effect:g} and a spread of {spread:g}",
        ["contrast", "if the spread is from", "power", f"seeds for {TARGET_POWER:.0%}"],
        rows,
        lines,
    )


def section_lines(section: Section) -> Iterator[str]:
    yield section.title
    if section.rows:
        table = [[printable(cell) for cell in row] for row in (section.columns, *section.rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for row in table:
            yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
    for line in section.lines:
        yield from textwrap.wrap(
            printable(line), _COLUMNS, initial_indent="  ", subsequent_indent="    "
        )
    yield ""


def audit_lines(examination: Examination) -> Iterator[str]:
    audit = examination.audit
    yield "Checks"
    for check in audit.checks:
        hint = f" (it needs {NEEDS[check.name]})" if check.status == "not_checked" else ""
        yield f"  {check.name:<13}{check.status.replace('_', ' ')}{hint}"
        yield from _finding_lines(check.findings, "")
        yield from _finding_lines([*folded(check.notes)], "note: ")
    yield ""
    for change in audit.amendments:
        lines = [f"Reason: {change.reason}", change.progress, f"Digest: {change.digest}"]
        yield from section_lines(Section(f"Amendment {change.number}", lines=lines))
        diff = change.diff.split("\n")
        yield from (printable(f"  | {line}") for line in diff[:_DIFF_LINES])
        if len(diff) > _DIFF_LINES:
            yield f"  ... and {len(diff) - _DIFF_LINES:,} more lines; see --json or --report"
        yield ""
    limits = Section("What this does not show", lines=audit.limits)
    for section in (*examination.sections, contrast_section(audit.contrasts), limits):
        yield from section_lines(section)
    yield f"Seal: {audit.seal or 'unreadable'}"
    yield audit.verdict_line
    yield from claim_lines(audit.evidence, audit.claim)


def claim_lines(evidence: str | None, claim: str | None) -> Iterator[str]:
    if claim is not None:
        yield f"Evidence: {evidence}"
        yield f"JSPACE_CLAIM={claim}"


def _finding_lines(findings: Sequence[Finding], prefix: str) -> Iterator[str]:
    for finding in findings[:_SHOWN]:
        place = "" if finding.path == "." else f"{finding.path}: "  # "." is the whole bundle
        yield printable(f"    {prefix}{place}{finding.message}")
    if len(findings) > _SHOWN:
        yield f"    ... and {len(findings) - _SHOWN:,} more, which --json lists"
