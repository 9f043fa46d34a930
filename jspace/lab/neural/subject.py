"""A trained model as the subject of a researcher's own assay. Its methods are public API."""

import operator
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from jspace.errors import InputError
from jspace.lab.arithmetic.panels import build_panel
from jspace.lab.arithmetic.problems import TRAINING, Problems
from jspace.lab.arithmetic.prompts import Prompts
from jspace.lab.neural.edits import Edit, Subspace, as_floats
from jspace.lab.neural.generation import complete
from jspace.lab.neural.geometry import fit_spectrum
from jspace.lab.neural.model import Decoder
from jspace.lab.neural.network import MLP, RESIDUAL, Hook, Pass, Prefixes, head_names
from jspace.lab.plan.model import LabPlan
from jspace.lab.terms import LayerPair, Unit
from jspace.stats.stream import Flags, Integers


class _Batch(NamedTuple):
    """Prompts of one shape, with the edits as they apply to them."""

    rows: Integers
    tokens: Tensor
    sep: int
    hooks: list[Hook]


class Model:
    """One of the lab's transformers, from `load_model` or `train_model`.

    A prompt is a text such as `372+465=`, or `372+465=8` with the start of an answer. Nothing is
    cached between calls, so a change to `module` shows in the next one.
    """

    def __init__(self, module: Decoder, plan: LabPlan, unit: Unit) -> None:
        self.module, self._plan, self._unit = module, plan, unit
        self.layers, self.width = plan.model.layers, plan.model.width
        self.parts = (RESIDUAL, *head_names(plan.model.heads), MLP)

    def __repr__(self) -> str:
        return f"<Model of {self._plan.name}, {self._unit}: {self.layers} layers of {self.width}>"

    @torch.no_grad()
    def generate(self, prompts: Iterable[str], edits: Edit | Iterable[Edit] = ()) -> list[str]:
        """The greedy answers, each with any digits that its prompt began.

        A token that is no digit appears as `<id>`. An answer that does not end is cut off when it
        is longer than any right one.
        """
        parsed = Prompts.parse(prompts)
        answers, room = list(parsed.begun), parsed.room
        for batch in self._batches(parsed, edits, generating=True):
            outputs = complete(self.module, batch.tokens, room[batch.rows], batch.hooks)
            for row, text in zip(batch.rows, outputs["generated"], strict=True):
                answers[row] += text
        return answers

    def logits(self, prompts: Iterable[str], edits: Edit | Iterable[Edit] = ()) -> Tensor:
        """[prompt, token]: the logits after each prompt. A digit's token is its ASCII code.

        Gradients reach the edits' values and subspaces, so that these can be trained.
        """
        batches = list(self._batches(Prompts.parse(prompts), edits))
        parts = [self.module.logits(self._read(batch).states[-1][:, -1]) for batch in batches]
        return _in_order(parts, batches)

    def states(
        self,
        prompts: Iterable[str],
        edits: Edit | Iterable[Edit] = (),
        *,
        position: int = 0,
        part: str = RESIDUAL,
    ) -> dict[int, Tensor]:
        """For each layer, the states [prompt, width] that an `Edit` there would replace."""
        parsed, layers = Prompts.parse(prompts), self._layers(part)
        parsed.require(_whole(position, "position"))
        batches = list(self._batches(parsed, edits))
        found: dict[int, list[Tensor]] = {layer: [] for layer in layers}

        def keep(layer: int, state: Tensor) -> Tensor:
            found[layer].append(state.clone())  # a view would keep every position alive
            return state

        for batch in batches:
            taps = [Hook(n, batch.sep + position, partial(keep, n), part) for n in layers]
            self._read(batch._replace(hooks=[*batch.hooks, *taps]))
        return {layer: _in_order(parts, batches) for layer, parts in found.items()}

    def bases(
        self,
        layer: int,
        rank: int,
        prompts: Iterable[str] | None = None,
        *,
        position: int = 0,
        upstream: int | None = None,
    ) -> dict[str, Subspace]:
        """The lab's `candidate` in the residual stream, and its `pca`, `random` and `complement`.

        They are fitted on `prompts`, by default the plan's own, without the digits that come after
        `position`. The candidate follows perturbations from `upstream`, by default the layer
        before. There is no complement if the rank is more than half the width.
        """
        layer = _within(layer, range(1, self.layers + 1), "layer")
        upstream = _within(layer - 1 if upstream is None else upstream, range(layer), "upstream")
        rank = _within(rank, range(1, self.width + 1), "rank")
        prefixes = self._prefixes(prompts, _whole(position, "position"))
        if len(prefixes) <= rank:
            raise InputError(f"A basis of rank {rank} needs more than {len(prefixes)} prompts.")
        pair, rules = LayerPair(upstream, layer), self._plan.geometry
        fitted = fit_spectrum(self.module, prefixes, pair, rules, self._unit.seed).bases(rank)
        write, read = fitted.balanced_write, fitted.balanced_read
        found = {
            "candidate": Subspace(write[:, :rank], read[:, :rank]),
            "pca": Subspace(fitted.pca, fitted.pca),
            "random": Subspace(fitted.random, fitted.random),
        }
        if 2 * rank <= self.width:
            found["complement"] = Subspace(write[:, rank:], read[:, rank:])
        return found

    def held_out(self, prompts: Iterable[str]) -> Flags:
        """Which problems no model of the lab trains on, not even as `b+a` or `c-b` for `a+b=c`."""
        return ~Prompts.parse(prompts).problems.within(TRAINING)

    def _read(self, batch: _Batch) -> Pass:
        return self.module.forward(batch.tokens, hooks=batch.hooks)

    def _batches(
        self, prompts: Prompts, edits: Edit | Iterable[Edit], generating: bool = False
    ) -> Iterator[_Batch]:
        listed = edits if isinstance(edits, Iterable) else [edits]
        checked = [(edit, self._values(edit, prompts, generating)) for edit in listed]
        tokens, shapes = prompts.tokens(), np.stack([prompts.sep, prompts.written], axis=1)
        for sep, written in np.unique(shapes, axis=0).tolist():
            alike = np.flatnonzero((shapes == (sep, written)).all(axis=1))
            for rows in np.split(alike, range(self.module.batch, len(alike), self.module.batch)):
                read = torch.as_tensor(tokens[rows, : sep + 1 + written], device=self.module.device)
                hooks = [_hook(edit, values[rows], sep) for edit, values in checked]
                yield _Batch(rows, read, sep, hooks)

    def _values(self, edit: Edit, prompts: Prompts, generating: bool) -> Tensor:
        """An edit's value for each prompt. An edit of a place that does not exist is refused."""
        if not isinstance(edit, Edit):
            raise InputError(f"An edit must be a jspace.Edit, not {type(edit)}.")
        _within(edit.layer, self._layers(edit.part), f"the layer of an edit of {edit.part}")
        prompts.require(_whole(edit.position, "position"), generating)
        if (space := edit.subspace) is not None:
            if not isinstance(space, Subspace):
                raise InputError(
                    f"An edit's subspace must be a jspace.Subspace, not {type(space)}."
                )
            if len(space.write) != self.width:
                raise InputError(f"{space} does not fit a model of width {self.width}.")
        values, wanted = as_floats(edit.value, "An edit's value"), (len(prompts), self.width)
        if values.shape not in (wanted, wanted[1:]):
            raise InputError(
                f"An edit's value must be {list(wanted)}, with a row for each prompt, or "
                f"[{self.width}]. This one is {list(values.shape)}."
            )
        return values.to(self.module.device).expand(wanted)

    def _layers(self, part: str) -> range:
        if part not in self.parts:
            raise InputError(f"There is no part {part!r}. Choose from {', '.join(self.parts)}.")
        return range(0 if part == RESIDUAL else 1, self.layers + 1)

    def _prefixes(self, prompts: Iterable[str] | None, position: int) -> Prefixes:
        if position < 0:
            raise InputError("Bases are fitted where a digit is given, at position 0 or later.")
        if prompts is None:
            if position:
                raise InputError(f"Bases at position {position} need prompts with answers begun.")
            return Prefixes.of(Problems.from_frame(build_panel(self._plan, "geometry_fit")))
        parsed = Prompts.parse(prompts)
        parsed.require(position)
        return Prefixes(parsed.tokens(position), position)


def _hook(edit: Edit, values: Tensor, sep: int) -> Hook:
    def apply(state: Tensor) -> Tensor:
        return values if edit.subspace is None else state + edit.subspace.project(values - state)

    return Hook(edit.layer, sep + edit.position, apply, edit.part)


def _in_order(parts: list[Tensor], batches: list[_Batch]) -> Tensor:
    """The batches' rows, in the order of the prompts."""
    return torch.cat(parts)[np.argsort(np.concatenate([batch.rows for batch in batches]))]


def _whole(value: int, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise InputError(f"Expected a whole number for {name}, and found {value!r}.") from None


def _within(value: int, allowed: range, name: str) -> int:
    if _whole(value, name) not in allowed:
        raise InputError(f"Expected {allowed[0]} to {allowed[-1]} for {name}, and found {value}.")
    return int(value)
