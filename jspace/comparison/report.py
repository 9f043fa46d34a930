"""A comparison's sections of a report."""

from collections.abc import Iterator, Sequence

from jspace.audit.result import Section
from jspace.comparison.plan import ComparisonPlan, ContrastPlan
from jspace.comparison.records import Summary

LIMITS = (
    "The authors' own code produced the rows. Nothing here reruns it, or shows that the sealed "
    "files are the ones that ran.",
)
_RELATION = {"greater": "is higher in", "less": "is lower in", "two-sided": "differs in"}


def in_words(contrast: ContrastPlan) -> str:
    controls = ", ".join(contrast.controls)
    against = f"the strongest of {controls}" if len(contrast.controls) > 1 else controls
    link = "from" if contrast.direction == "two-sided" else "than in"
    margin = f", by at least {contrast.minimum_effect:g}" if contrast.minimum_effect else ""
    remark = " (a positive effect is a fall)" if contrast.direction == "less" else ""
    relation = f"{_RELATION[contrast.direction]} {contrast.treatment} {link} {against}"
    return f"{contrast.name}: {contrast.metric} {relation}{margin}{remark}"


def warnings(summary: Summary) -> Iterator[str]:
    if seeds := ", ".join(map(str, summary.identical_seeds)):
        yield f"Seeds {seeds} have identical values. If the seed changed nothing, they are one run."


def change_warning(names: Sequence[str]) -> Section:
    line = (
        f"{', '.join(names)}: if these results came from the new code, run `jspace prereg amend` "
        "and record them again into a new folder."
    )
    return Section("Warning: sealed files have changed", lines=[line])


def sections(plan: ComparisonPlan, summary: Summary) -> list[Section]:
    means = [
        [m.metric, m.condition, f"{m.rows:,}", f"{m.mean:.6g}", "exploratory" * m.exploratory]
        for m in summary.means
    ]
    found = [
        Section("Registered contrasts", lines=list(map(in_words, plan.contrasts))),
        Section(
            "Means", ["metric", "condition", "rows", "mean", ""], means, list(warnings(summary))
        ),
    ]
    if summary.lost:
        lost = [[str(run.seed), run.condition, run.reason] for run in summary.lost]
        found.append(Section("Runs declared lost", ["seed", "condition", "reason"], lost))
    extras = {"Columns": summary.exploratory_columns, "Conditions": summary.exploratory_conditions}
    if lines := [f"{what}: {', '.join(names)}" for what, names in extras.items() if names]:
        found.append(Section("Exploratory: kept, but not registered and not tested", lines=lines))
    return found
