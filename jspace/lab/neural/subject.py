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
from jspace.lab.arithmetic.prompts import Prompts, Shape, query_tokens
from jspace.lab.neural import caching
from jspace.lab.neural.caching import Cache
from jspace.lab.neural.edits import Edit, Subspace, as_floats
from jspace.lab.neural.generation import complete
from jspace.lab.neural.geometry import fit_spectrum
from jspace.lab.neural.model import Decoder
from jspace.lab.neural.network import MLP, RESIDUAL, Hook, Pass, Past, Prefixes, head_names
from jspace.lab.plan.model import LabPlan
from jspace.lab.terms import LayerPair, Unit
from jspace.stats.stream import Flags, Integers


class _Batch(NamedTuple):
    """Prompts of one shape, with the edits as they apply to them."""

    rows: Integers
    tokens: Tensor
    sep: int
    hooks: list[Hook]
    natural: Pass | None  # from a cache

    def remainder(self) -> tuple[Tensor, Past | None, Pass | None]:
        """The tokens that must be read, with what lies before them and their unedited pass."""
        if self.natural is None:
            return self.tokens, None, None
        start = min([self.tokens.shape[1] - 1, *(hook.position for hook in self.hooks)])
        return self.tokens[:, start:], *self.natural.split(start)


class Model:
    """One of the lab's transformers, from `load_model`, `train_model` or `new_model`.

    A prompt is a text such as `372+465=`, or `372+465=8` with the start of an answer. Nothing is
    kept between calls, so a change to `module` shows in the next one.
    """

    def __init__(self, module: Decoder, plan: LabPlan, unit: Unit) -> None:
        self.module, self._plan, self._unit = module, plan, unit
        self.layers, self.width = plan.model.layers, plan.model.width
        self.parts = (RESIDUAL, *head_names(plan.model.heads), MLP)

    def __repr__(self) -> str:
        cut = f", cut after {self.module.cut}" if self.module.cut else ""
        shape = f"{self.layers} layers of {self.width}{cut}"
        return f"<Model of {self._plan.name}, {self._unit}: {shape}>"

    @torch.no_grad()
    def generate(self, prompts: Iterable[str], edits: Edit | Iterable[Edit] = ()) -> list[str]:
        """The greedy answers, each with any digits that its prompt began.

        A token that is no digit appears as `<id>`. An answer that does not end is cut off when it
        is longer than any right one.
        """
        parsed, batches = self._batches(prompts, edits, generating=True)
        answers, room = list(parsed.begun), parsed.room
        for batch in batches:
            tokens, past, natural = batch.remainder()
            outputs = complete(self.module, tokens, room[batch.rows], batch.hooks, past, natural)
            for row, text in zip(batch.rows, outputs["generated"], strict=True):
                answers[row] += text
        return answers

    def logits(self, prompts: Iterable[str], edits: Edit | Iterable[Edit] = ()) -> Tensor:
        """[prompt, token]: the logits after each prompt. A digit's token is its ASCII code.

        Gradients reach the edits' values and subspaces, so that these can be trained.
        """
        _, batches = self._batches(prompts, edits)
        return _in_order(
            (batch.rows, self.module.logits(self._read(batch).states[-1][:, -1]))
            for batch in batches
        )

    def ask(
        self, prompts: Iterable[str], queries: str, edits: Edit | Iterable[Edit] = ()
    ) -> Tensor:
        """[prompt, query, token]: the logits after each prompt and then each letter of `queries`.

        A prompt is read once, and no query sees another. Gradients pass as in `logits`.
        """
        tokens = torch.tensor(query_tokens(queries), device=self.module.device)
        _, batches = self._batches(prompts, edits)
        return _in_order(
            (batch.rows, self.module.ask(self._read(batch).past, tokens)) for batch in batches
        )

    def cache(self, prompts: Iterable[str]) -> Cache:
        """Read the prompts once. Given in their place, the result spares all that precedes an edit.

        It is refused once the weights change, and while they are being given gradients.
        """
        return caching.read(self.module, Prompts.parse(prompts))

    def states(
        self,
        prompts: Iterable[str],
        edits: Edit | Iterable[Edit] = (),
        *,
        position: int = 0,
        part: str = RESIDUAL,
    ) -> dict[int, Tensor]:
        """For each layer, the states [prompt, width] that an `Edit` there would replace."""
        layers = self._layers(part)
        parsed, batches = self._batches(prompts, edits)
        parsed.require(whole(position, "position"))
        found: dict[int, list[tuple[Integers, Tensor]]] = {layer: [] for layer in layers}

        def keep(layer: int, rows: Integers, state: Tensor) -> Tensor:
            found[layer].append((rows, state.clone()))  # a view would keep every position alive
            return state

        for batch in batches:
            at = batch.sep + position
            taps = [Hook(n, at, partial(keep, n, batch.rows), part) for n in layers]
            self._read(batch._replace(hooks=[*batch.hooks, *taps]))
        return {layer: _in_order(parts) for layer, parts in found.items()}

    def bases(
        self,
        layer: int,
        rank: int,
        prompts: Iterable[str] | None = None,
        *,
        position: int = 0,
        upstream: int | None = None,
        queries: str | None = None,
    ) -> dict[str, Subspace]:
        """The lab's `candidate` in the residual stream, and its `pca`, `random` and `complement`.

        They are fitted on `prompts`, by default the plan's own, without the answer's digits that
        come after `position`. The candidate follows perturbations from `upstream`, by default the
        layer before, and observes what follows the prompt, or else each of `queries`. There is no
        complement if the rank is more than half the width.
        """
        layer = within(layer, range(1, self.layers + 1), "layer")
        upstream = within(layer - 1 if upstream is None else upstream, range(layer), "upstream")
        rank = within(rank, range(1, self.width + 1), "rank")
        if whole(position, "position") < 0 and layer >= (self.module.cut or self.layers):
            raise InputError(f"No answer depends on layer {layer} at position {position}.")
        if queries is not None and layer == self.layers:
            raise InputError(f"No query reads layer {layer}, which is the last.")
        prefixes = self._prefixes(prompts, position)
        if len(prefixes) <= rank:
            raise InputError(f"A basis of rank {rank} needs more than {len(prefixes)} prompts.")
        pair, rules = LayerPair(upstream, layer), self._plan.geometry
        asked = [] if queries is None else query_tokens(queries)
        spectrum = fit_spectrum(self.module, prefixes, pair, rules, self._unit.seed, asked)
        fitted = spectrum.bases(rank)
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
        tokens, past, natural = batch.remainder()
        return self.module.forward(tokens, past, batch.hooks, natural)

    def _batches(
        self, given: Iterable[str], edits: Edit | Iterable[Edit], generating: bool = False
    ) -> tuple[Prompts, Iterator[_Batch]]:
        prompts, size = caching.prompts_of(given, self.module), self.module.batch
        listed = edits if isinstance(edits, Iterable) else [edits]
        checked = [(edit, self._values(edit, prompts, generating)) for edit in listed]

        def batch(shape: Shape, rows: Integers) -> _Batch:
            hooks = [_hook(edit, values[rows], shape.sep) for edit, values in checked]
            if (natural := caching.natural_pass(given, shape, rows)) is not None:
                return _Batch(rows, natural.past.tokens, shape.sep, hooks, natural)
            tokens = torch.as_tensor(prompts[rows].tokens(), device=self.module.device)
            return _Batch(rows, tokens, shape.sep, hooks, None)

        return prompts, (
            batch(shape, rows)
            for shape, alike in prompts.by_shape()
            for rows in np.split(alike, range(size, len(alike), size))
        )

    def _values(self, edit: Edit, prompts: Prompts, generating: bool) -> Tensor:
        """An edit's value for each prompt. An edit of a place that does not exist is refused."""
        if not isinstance(edit, Edit):
            raise InputError(f"An edit must be a jspace.Edit, not {type(edit)}.")
        within(edit.layer, self._layers(edit.part), f"the layer of an edit of {edit.part}")
        prompts.require(whole(edit.position, "position"), generating)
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
        if prompts is None:
            if position:
                raise InputError(f"Bases at position {position} need prompts of your own.")
            return Prefixes.of(Problems.from_frame(build_panel(self._plan, "geometry_fit")))
        parsed = Prompts.parse(prompts)
        parsed.require(position)
        if position <= -parsed.sep.min():
            raise InputError(f"Position {position} is a prompt's start, which is always the same.")
        return Prefixes(parsed.tokens(max(position, 0)), position)


def _hook(edit: Edit, values: Tensor, sep: int) -> Hook:
    def apply(state: Tensor) -> Tensor:
        return values if edit.subspace is None else state + edit.subspace.project(values - state)

    return Hook(edit.layer, sep + edit.position, apply, edit.part)


def _in_order(parts: Iterable[tuple[Integers, Tensor]]) -> Tensor:
    """The batches' values, each given with its rows, in the order of the prompts."""
    rows, values = zip(*parts, strict=True)
    return torch.cat(values)[np.argsort(np.concatenate(rows))]


def whole(value: int, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise InputError(f"Expected a whole number for {name}, and found {value!r}.") from None


def within(value: int, allowed: range, name: str) -> int:
    if whole(value, name) not in allowed:
        raise InputError(f"Expected {allowed[0]} to {allowed[-1]} for {name}, and found {value}.")
    return int(value)
