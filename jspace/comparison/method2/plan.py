"""The plan of a method-2 comparison. `coherence` checks that its parts fit together."""

import math
import reprlib
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, PlainValidator, model_validator

from jspace.comparison.layout import DATA
from jspace.comparison.method2.coherence import plan_problems
from jspace.comparison.method2.command import RunPlan
from jspace.comparison.method2.source import Source
from jspace.comparison.method2.terms import (
    KEYS,
    MAX_AMOUNT,
    Amount,
    AsItIs,
    Filter,
    Name,
    checked_seed,
    undotted,
)
from jspace.comparison.readers.sheet import tidy
from jspace.errors import MalformedError
from jspace.prereg.plan import MAX_SEEDS, Distinct, Plan, Prose, distinct
from jspace.prereg.seal import FILES, PLAN
from jspace.stats.method2.design import Direction, Hypothesis, Rules
from jspace.storage.documents import Record

MAX_CONDITIONS, MAX_ITEMS = 200, 5_000_000

# The keys that each kind of metric needs, and those that it may have.
_METRIC_KEYS = {
    "mean": ((), ("column", "failed")),
    "ratio": (("numerator", "denominator"), ()),
    "macro_f1": (("prediction", "label"), ()),
    "auc": (("score", "label"), ()),
}
_OF_METHOD_1 = {
    "resamples": "method 2 draws no random numbers; remove it",
    "random_seed": "method 2 draws no random numbers; remove it",
    "minimum_effect": "method 2 tests a `margin`; write that in its place",
}


class Measure(NamedTuple):
    """A column of results that some metric reads. A prediction is text, and the rest numbers."""

    column: str
    is_text: bool = False


class Layout(NamedTuple):
    """What the reading of a file needs to know about a plan."""

    source: Source
    keys: tuple[str, ...]  # the columns that identify a row in the user's files
    conditions: Sequence[str] | None  # None takes every condition, for a draft
    columns: tuple[str, ...]  # those that metrics read

    def registers(self, condition: str) -> bool:
        """Whether some contrast names a condition."""
        return self.conditions is None or condition in self.conditions


class MetricPlan(Record):
    """How a run's rows become its value."""

    kind: Literal["mean", "ratio", "macro_f1", "auc"] = "mean"
    column: Name | None = None
    failed: Amount | None = None
    numerator: Name | None = None
    denominator: Name | None = None
    prediction: Name | None = None
    score: Name | None = None
    label: Name | None = None

    def measures(self, name: str) -> list[Measure]:
        """The columns of results that the metric of this name reads."""
        columns = [self.numerator, self.denominator, self.prediction, self.score, self.column]
        return [Measure(c, self.kind == "macro_f1") for c in columns if c] or [Measure(name)]

    @model_validator(mode="after")
    def _has_its_keys(self) -> Self:
        needed, optional = _METRIC_KEYS[self.kind]
        given = set(self.model_dump(exclude={"kind"}, exclude_none=True))
        if stray := sorted(given - {*needed, *optional}):
            keys = " and ".join((*needed, *optional))
            raise ValueError(f'kind = "{self.kind}" takes {keys}, and not {" or ".join(stray)}')
        if missing := [key for key in needed if key not in given]:
            raise ValueError(f'kind = "{self.kind}" needs {" and ".join(missing)}; name the column')
        return self


def _weights(table: object) -> dict[str, float]:
    weights = undotted(table)
    for name, weight in weights.items():
        if type(weight) not in (int, float) or not 0 < abs(weight) <= MAX_AMOUNT:
            raise ValueError(
                f"{name} needs a number other than 0, of at most {MAX_AMOUNT:,.0f} in size, "
                f"and not {reprlib.repr(weight)}"
            )
    total = math.fsum(weights.values())
    if not weights or abs(total) > 1e-12 * max(map(abs, weights.values())):
        raise ValueError(
            f"they must sum to zero, and these sum to {total:g}; for thirds, write 3, -1, -1, -1"
        )
    return {name: float(weight) for name, weight in weights.items()}


class ContrastPlan(Record):
    """One claim to test."""

    name: Name
    metric: Name
    treatment: Name | None = None
    controls: Annotated[tuple[Name, ...], Field(max_length=100), Distinct] | None = None
    weights: Annotated[dict[str, float], PlainValidator(_weights, dict[str, float])] | None = None
    direction: Direction
    margin: Amount = 0.0
    where: Filter = Field(default_factory=dict)

    @property
    def conditions(self) -> tuple[str, ...]:
        """The conditions that it compares, the treatment first."""
        return tuple(self.weights or ()) or (str(self.treatment), *(self.controls or ()))

    @property
    def against_constant(self) -> bool:
        """Whether the treatment's own mean is tested against the margin."""
        return self.controls == ()

    @property
    def hypothesis(self) -> Hypothesis:
        """The claim for the statistics. Under `less`, a constant is negated with the mean."""
        if self.weights:
            return Hypothesis(self.direction, self.margin, (self.weights,))
        treatment = {str(self.treatment): 1.0}
        weights = tuple(treatment | {control: -1.0} for control in self.controls or ())
        negated = self.against_constant and self.direction == "less"
        margin = 0.0 - self.margin if negated else self.margin
        return Hypothesis(self.direction, margin, weights or (treatment,))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.weights and (self.treatment is not None or self.controls is not None):
            raise ValueError("weights stand in place of treatment and controls; drop those two")
        if not self.weights and (self.treatment is None or self.controls is None):
            raise ValueError(
                "give both treatment and controls, or else weights. To test the treatment against "
                "the constant in margin, write controls = []"
            )
        if self.treatment in (self.controls or ()):
            raise ValueError(f"{self.treatment!r} is both the treatment and one of the controls")
        if self.direction == "equivalent" and self.margin <= 0:
            raise ValueError("equivalent needs a positive margin: the largest gap that is no gap")
        if self.direction == "two-sided":
            if len(self.controls or ()) > 1:
                raise ValueError("two-sided takes one name in controls; write a contrast for each")
            if self.margin < 0:
                raise ValueError("two-sided takes no negative margin; use greater or less for that")
            if self.against_constant and self.margin:
                raise ValueError(
                    "two-sided cannot test against the constant in margin; write one contrast "
                    "with greater and one with less"
                )
        return self


def _seed_list(given: object, whose: str = "") -> tuple[str, ...]:
    if not isinstance(given, list) or not 0 < len(given) <= MAX_SEEDS:
        found = f"{len(given):,}" if isinstance(given, list) else reprlib.repr(given)
        raise ValueError(f"expected a list of 1 to {MAX_SEEDS:,} seeds{whose}, found {found}")
    return distinct(tuple(map(checked_seed, given)))


def _seeds(given: object) -> tuple[str, ...] | dict[str, tuple[str, ...]]:
    if isinstance(given, dict):
        lists = undotted(given).items()
        return {name: _seed_list(seeds, f" for {name!r}") for name, seeds in lists}
    return _seed_list(given)


def _items(given: object) -> str | int | tuple[str, ...]:
    if isinstance(given, list) and given and all(type(each) in (str, int) for each in given):
        return tuple(tidy(str(each)) for each in given)
    if isinstance(given, str) and given.strip():
        return given
    if type(given) is int and 0 < given <= MAX_ITEMS:
        return given
    raise ValueError(
        f"expected a table's path, a list of ids, or a count from 1 to {MAX_ITEMS:,}, "
        f"found {reprlib.repr(given)}"
    )


_SeedList = list[int | str]
Seeds = Annotated[
    tuple[str, ...] | dict[str, tuple[str, ...]],
    PlainValidator(_seeds, _SeedList | dict[str, _SeedList]),
    AsItIs,
]
Listing = Annotated[
    str | int | tuple[str, ...], PlainValidator(_items, str | int | _SeedList), AsItIs
]


class ComparisonPlan(Plan):
    """A study that its authors' own code runs, analysed by method 2."""

    METHOD = 2
    AMENDABLE = (f"{FILES}/", PLAN, DATA)
    AMENDABLE_KEYS = ("source", "run")

    format_version: Literal[2] = 2
    kind: Literal["comparison"]
    method: Literal[2]
    seeds: Seeds | None = None
    draw_seeds: int | None = Field(default=None, ge=1, le=MAX_SEEDS)
    nonce_from: Prose | None = None
    items: Listing | None = None
    generalize_to: Annotated[tuple[Literal["seeds", "items"], ...], Distinct] = ()
    exact_test: bool = True
    alpha: float = Field(default=0.05, gt=0, lt=1)
    confidence: float = Field(default=0.95, ge=0.5, lt=1)
    files: Annotated[tuple[str, ...], Distinct] = ()
    metrics: dict[Name, MetricPlan] = Field(default_factory=dict)
    contrasts: tuple[ContrastPlan, ...] = Field(min_length=1, max_length=100)
    source: Source = Source()
    run: RunPlan | None = None

    @classmethod
    def from_typed(cls, typed: dict[str, Any]) -> Self:
        """Settles what the study generalizes to, if its author did not say."""
        contrasts = typed.get("contrasts")
        tables = [typed, *(contrasts if isinstance(contrasts, list) else ())]
        old = [key for key in _OF_METHOD_1 if any(isinstance(t, dict) and key in t for t in tables)]
        if old:
            raise MalformedError(*(f"{key}: {_OF_METHOD_1[key]}" for key in old))
        try:
            metrics = undotted(typed.get("metrics", {}), _is_one_metric)
        except ValueError as error:
            raise MalformedError(f"metrics: {error}") from None
        settled = {"generalize_to": _all_it_has(typed), **typed, "metrics": metrics}
        return super().from_typed(settled)

    @cached_property
    def conditions(self) -> list[str]:
        """The registered conditions, which are those that some contrast names."""
        return sorted({name for contrast in self.contrasts for name in contrast.conditions})

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that identify a row in the user's files."""
        present = (bool(self.seeds or self.draw_seeds), True, self.items is not None)
        return tuple(key for key, is_present in zip(KEYS, present, strict=True) if is_present)

    @cached_property
    def measures(self) -> list[Measure]:
        """The columns of results that the contrasts read."""
        return sorted({each for contrast in self.contrasts for each in self.measures_of(contrast)})

    @property
    def layout(self) -> Layout:
        """How its results lie in files."""
        columns = tuple(measure.column for measure in self.measures)
        return Layout(self.source, self.keys, self.conditions, columns)

    @property
    def rules(self) -> Rules:
        """What holds for every contrast."""
        return Rules(
            paired=not isinstance(self.seeds, dict),
            over_seeds="seeds" in self.generalize_to,
            over_items="items" in self.generalize_to,
            exact_test=self.exact_test,
            alpha=self.alpha,
            confidence=self.confidence,
        )

    def seeds_of(self, condition: str) -> list[int]:
        """A condition's seeds. A lone run has the seed 0, and undrawn ones count from it."""
        seeds = self.seeds[condition] if isinstance(self.seeds, dict) else self.seeds
        return list(map(int, seeds) if seeds else range(self.draw_seeds or 1))

    def metric_of(self, contrast: ContrastPlan) -> MetricPlan:
        """A contrast's metric. One that has no table is the mean of the column of its name."""
        return self.metrics.get(contrast.metric) or MetricPlan()

    def measures_of(self, contrast: ContrastPlan) -> list[Measure]:
        """The columns of results that a contrast reads."""
        return self.metric_of(contrast).measures(contrast.metric)

    def with_seeds(self, drawn: Sequence[str] | None) -> Self:
        """This plan with its drawn seeds in `seeds`. Before the draw, any will do to size it."""
        if self.draw_seeds is None:
            return self
        return self.changed(seeds=tuple(drawn or map(str, range(self.draw_seeds))))

    def changed(self, **values: Any) -> Self:
        """A copy with other values, which are not checked."""
        current = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_construct(**(current | values))

    @model_validator(mode="after")
    def _meaningful(self) -> Self:
        if problem := next(plan_problems(self, MAX_CONDITIONS), None):
            raise ValueError(problem)
        return self


def _is_one_metric(table: dict[str, Any]) -> bool:
    return not all(isinstance(value, dict) for value in table.values())


def _all_it_has(typed: dict[str, Any]) -> list[str]:
    seeds = typed.get("seeds")
    if isinstance(seeds, list):
        one_run = len(seeds) == 1
    else:
        one_run = (seeds or typed.get("draw_seeds", 1)) == 1
    has = {"seeds": not one_run, "items": "items" in typed}
    return [name for name in has if has[name]]
