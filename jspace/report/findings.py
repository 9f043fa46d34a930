"""A contrast's result in sentences and as a row of a table, for every kind of output."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from jspace.report.cells import cell_text, significant
from jspace.report.rounding import apart, estimate, p_number, precision_of
from jspace.view.contrast import ContrastView, Figures
from jspace.view.section import Cell, Number, Section
from jspace.words import counted, listed

_NAMED = 3  # contrasts of one status in the closing line; more are counted


def status_text(contrast: ContrastView) -> str:
    """A status, which never stands without its marks."""
    return contrast.status + contrast.marked


def outcome(contrasts: Sequence[ContrastView]) -> str:
    """Whether the hypothesis held, which is another question than whether the audit passed."""
    by_status: dict[str, list[ContrastView]] = {}
    for contrast in contrasts:
        by_status.setdefault(status_text(contrast), []).append(contrast)
    parts = []
    for status, alike in by_status.items():
        names = listed([each.named for each in alike])
        if len(alike) > _NAMED:
            names = f"{len(alike):,} of the {len(contrasts):,} contrasts"
            names += bracketed(shared_narrowing(alike))
        parts.append(f"{names}: {status}")
    return "; ".join(parts) or "The plan cannot be read."


def shared_narrowing(contrasts: Sequence[ContrastView]) -> list[str]:
    """The phrases that narrow every one of these contrasts."""
    first, *others = (each.narrowing.split(", ") for each in contrasts)
    return [phrase for phrase in first if phrase and all(phrase in each for each in others)]


def own_narrowing(contrast: ContrastView, shared: Sequence[str]) -> list[str]:
    """The phrases that narrow a contrast, beyond those that it shares with the others."""
    return [each for each in contrast.narrowing.split(", ") if each and each not in shared]


def bracketed(phrases: Sequence[str]) -> str:
    """Any phrases in brackets, to follow a name."""
    return f" ({', '.join(phrases)})" if phrases else ""


def finding(contrast: ContrastView) -> str:
    """What was measured, in the metric's units: each condition's own mean, the effect and its p."""
    return " ".join(filter(None, [means_sentence(contrast), *_effect(contrast)]))


def means_sentence(contrast: ContrastView) -> str:
    """Each condition's own mean, to the decimals of the effect."""
    if not contrast.conditions:
        return ""
    precision = replace(precision_of(contrast, contrast), signed=False)
    means = [
        f"{cell_text(precision.number(each.mean))} in {each.name}" for each in contrast.conditions
    ]
    runs = [each.runs for each in contrast.conditions]
    if len(set(runs)) > 1:
        means = [f"{mean} ({counted(n, 'run')})" for mean, n in zip(means, runs, strict=True)]
        return f"On average, {contrast.metric} was {listed(means)}."
    over = "In one run of each" if runs[0] == 1 else f"Over {runs[0]} seeds"
    return f"{over}, {contrast.metric} was {listed(means)}."


def rounded(contrast: ContrastView, figures: Figures) -> tuple[str, str]:
    """An effect and its interval as text."""
    effect, interval = apart(estimate(contrast, figures))
    return cell_text(effect), cell_text(interval)


def holm_p(contrast: ContrastView) -> Number:
    """The adjusted p, which a contrast without an effect does not show."""
    return p_number(None if contrast.mean_effect is None else contrast.p_holm, contrast.alpha)


def own_p(contrast: ContrastView, figures: Figures) -> Number:
    """The p of some figures of a contrast, before any adjustment."""
    return p_number(None if figures.mean_effect is None else figures.p_value, contrast.alpha)


def interval_title(contrasts: Sequence[ContrastView]) -> str:
    """The heading of a column of intervals. A plan has one level of confidence."""
    return max((each.interval_name for each in contrasts), key=len, default="interval")


def parts_of(contrast: ContrastView) -> Iterator[tuple[str, Figures]]:
    """The figures against each control, if there are several, and in each tested task."""
    if len(contrast.controls) > 1:
        yield from ((f"against {each.name}", each) for each in contrast.controls)
    yield from ((f"in {each.name}", each) for each in contrast.tasks)


def _effect(contrast: ContrastView) -> Iterator[str]:
    if contrast.mean_effect is None:
        return
    effect, interval = rounded(contrast, contrast)
    if contrast.effect_of is None:
        yield f"Its {contrast.interval_name} is {interval}."
    elif contrast.ci_low is None:
        yield f"The effect, {contrast.effect_of}, is {effect}."
    else:
        interval = f"{contrast.interval_name} {interval}"
        yield f"The effect, {contrast.effect_of}, is {effect} ({interval})."
    if contrast.p_holm is not None:
        yield f"The Holm p is {cell_text(holm_p(contrast))}."


def contrast_section(contrasts: Sequence[ContrastView]) -> Section:
    """A table of every figure, with a row for each control where there are several."""
    rows: list[list[Cell]] = []
    for each in contrasts:
        rows.append([each.named, status_text(each), *_cells(each, each), holm_p(each)])
        rows += [[f"  {name}", "", *_cells(each, part), ""] for name, part in parts_of(each)]
    figures = ["effect", interval_title(contrasts), "standard error", "df", "p", "Holm p"]
    return Section("Contrasts", ["contrast", "status", *figures], rows)


def _cells(contrast: ContrastView, figures: Figures) -> list[Cell]:
    return [
        *apart(estimate(contrast, figures)),
        significant(figures.standard_error, digits=2),
        significant(figures.df, digits=3),
        own_p(contrast, figures),
    ]
