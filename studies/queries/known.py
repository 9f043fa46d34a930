"""Networks built by hand, whose mechanisms are known. Each answers every query rightly.

They offer as much of `jspace.Model` as the assays use. In layer 1, a head writes what has no
carry in it and the MLP writes the rest. The state is a set of named slots, turned by a fixed
rotation, and only position 0 has one. The users' thresholds differ, as in a trained network.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from task import QUERIES, SITE, USERS, ZERO, Sums
from torch import Tensor
from torch.nn.functional import one_hot, pad

from jspace import Edit, Subspace

Slots = dict[str, Tensor]  # each is [sum, size]
THRESHOLDS = torch.tensor([0.35, 0.45, 0.55, 0.65])
SHARPNESS = 10


def digit(values: np.ndarray) -> Tensor:
    return one_hot(torch.as_tensor(values % 10), 10).float()


def number(values: np.ndarray) -> Tensor:
    return torch.as_tensor(values).float()[:, None]


def choice(slot: Tensor) -> Tensor:
    """Reads a `digit`, as a probability for each value."""
    return (SHARPNESS * slot).softmax(1)


def nearest(slot: Tensor, values: int = 19) -> Tensor:
    """Reads a `number`, as a probability for each value of its last digit."""
    return choice(-((slot - torch.arange(values)) ** 2)) @ digit(np.arange(values))


def bits(levels: Tensor) -> list[Tensor]:
    """Reads the carry for each of its four users, from one level or from four."""
    chances = torch.sigmoid(SHARPNESS * (levels - THRESHOLDS))
    return [pad(torch.stack([1 - each, each], 1), (0, 8)) for each in chances.T]


def plus(first: Tensor, second: Tensor) -> Tensor:
    """The probabilities of the last digit of a sum."""
    return sum(first.roll(shift, 1) * second[:, [shift]] for shift in range(10))


class Shared:
    """One carry, which all four users read."""

    parts = ("residual", "head0", "mlp")
    planted = ("carry",)  # the slots that a researcher might take for the carry

    def __init__(self) -> None:
        example = Sums.of(["372+465="])
        slots = self.head(example) | self.mlp(example)
        self.sizes = {name: slot.shape[1] for name, slot in slots.items()}
        self.width = sum(self.sizes.values())
        noise = torch.randn(self.width, self.width, generator=torch.Generator().manual_seed(0))
        self.rotation = torch.linalg.qr(noise).Q

    def head(self, sums: Sums) -> Slots:
        tens, lower = sums.column(10) + sums.carry(10), number(sums.carry(10))
        digits = {"first": sums.left // 100, "hundreds": sums.column(100), "tens": tens}
        digits["units"] = sums.column(1)
        return {name: digit(values) for name, values in digits.items()} | {"lower": lower}

    def mlp(self, sums: Sums) -> Slots:
        return {"carry": number(sums.carry())}

    def second_layer(self, slots: Slots) -> Slots:
        """The slots that the MLP of layer 2 overwrites."""
        return {}

    def carries(self, slots: Slots, sums: Sums) -> list[Tensor]:
        return bits(slots["carry"])

    def ingredients(self, slots: Slots) -> Slots:
        found = {name: choice(slots[name]) for name in ("first", "hundreds", "tens", "units")}
        return found | {"lower": nearest(slots["lower"], 2)}

    def read(self, slots: Slots, sums: Sums | None = None) -> list[Tensor]:
        """For each query, the probabilities [sum, digit] of its answer."""
        known, (h, c, n, p) = self.ingredients(slots), self.carries(slots, sums)
        users = [plus(known["hundreds"], h), c, plus(known["lower"], n), plus(known["first"], p)]
        return [*users, known["tens"], known["units"], known["lower"]]

    # The rest is what `jspace.Model` offers.

    def cache(self, prompts: Iterable[str]) -> np.ndarray:
        return np.array(list(prompts))

    def states(self, prompts: Iterable[str], position: int, part: str) -> dict[int, Tensor]:
        found = self._run(Sums.of(prompts), ())
        return {layer: found[layer, part] for layer in range(1, SITE + 1)}

    def ask(
        self, prompts: Iterable[str], queries: str, edits: Edit | Sequence[Edit] = ()
    ) -> Tensor:
        sums, listed = Sums.of(prompts), [edits] if isinstance(edits, Edit) else edits
        answers = self.read(self._slots(self._run(sums, listed)[SITE, "residual"]), sums)
        chances = torch.stack([answers[QUERIES.index(query)] for query in queries], 1)
        return pad((chances + 1e-6).log(), (ZERO, 0), value=-100)

    def span(self) -> Subspace:
        """All directions of the planted slots."""
        rows = dict(zip(self.sizes, self.rotation.split([*self.sizes.values()]), strict=True))
        return Subspace(torch.cat([rows[name] for name in self.planted]).T)

    def _slots(self, state: Tensor) -> Slots:
        parts = (state @ self.rotation.T).split([*self.sizes.values()], 1)
        return dict(zip(self.sizes, parts, strict=True))

    def _state(self, slots: Slots, count: int) -> Tensor:
        parts = [slots.get(name, torch.zeros(count, size)) for name, size in self.sizes.items()]
        return torch.cat(parts, 1) @ self.rotation

    def _run(self, sums: Sums, edits: Sequence[Edit]) -> dict[tuple[int, str], Tensor]:
        found, count = {}, len(sums.left)

        def at(layer: int, part: str, state: Tensor) -> Tensor:
            for edit in edits:
                if (edit.layer, edit.position, edit.part) == (layer, 0, part):
                    change = edit.value - state
                    state = state + (edit.subspace.project(change) if edit.subspace else change)
            found[layer, part] = state
            return state

        head = at(1, "head0", self._state(self.head(sums), count))
        state = at(1, "residual", head + at(1, "mlp", self._state(self.mlp(sums), count)))
        slots = self._slots(state)
        written = self._state(slots | self.second_layer(slots), count) - state
        at(2, "residual", state + at(2, "head0", 0 * state) + at(2, "mlp", written))
        return found


class Private(Shared):
    """Four copies of the carry, each of which one user reads."""

    def mlp(self, sums: Sums) -> Slots:
        return {"carry": number(sums.carry()).expand(-1, len(USERS))}


class Recomputed(Shared):
    """Each query works from the operands' digits. The state has a carry too, which none reads."""

    def head(self, sums: Sums) -> Slots:
        sides = {"left": sums.left, "right": sums.right}
        return {f"{name}{at}": digit(sides[name] // at) for name in sides for at in (1, 10, 100)}

    def _column(self, slots: Slots, place: int, carry: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities of a column's last digit, and that of a carry out of it."""
        left, right = (choice(slots[f"{side}{place}"]) for side in ("left", "right"))
        total = sum(pad(left, (0, 10)).roll(shift, 1) * right[:, [shift]] for shift in range(10))
        total = total.lerp(total.roll(1, 1), carry)
        return total[:, :10] + total[:, 10:], total[:, 10:].sum(1, keepdim=True)

    def carries(self, slots: Slots, sums: Sums) -> list[Tensor]:
        return bits(self._column(slots, 10, self._column(slots, 1, 0)[1])[1])

    def ingredients(self, slots: Slots) -> Slots:
        units, lower = self._column(slots, 1, 0)
        tens, hundreds = self._column(slots, 10, lower)[0], self._column(slots, 100, 0)[0]
        found = {"first": choice(slots["left100"]), "hundreds": hundreds, "tens": tens}
        return found | {"units": units, "lower": nearest(lower, 2)}


class ColumnSum(Shared):
    """The state has each column's sum as a number, from which each query works out the carry."""

    planted = ("tens",)

    def head(self, sums: Sums) -> Slots:
        return {"first": digit(sums.left // 100), "hundreds": number(sums.column(100))}

    def mlp(self, sums: Sums) -> Slots:
        return {"tens": number(sums.column(10)), "units": number(sums.column(1))}

    def _lower(self, slots: Slots) -> Tensor:
        return torch.sigmoid(SHARPNESS * (slots["units"] - 9.5))

    def carries(self, slots: Slots, sums: Sums) -> list[Tensor]:
        return bits(slots["tens"] + self._lower(slots) - 9)

    def ingredients(self, slots: Slots) -> Slots:
        lower = nearest(self._lower(slots), 2)
        found = {name: nearest(slots[name]) for name in ("hundreds", "tens", "units")}
        tens = plus(found["tens"], lower)
        return found | {"first": choice(slots["first"]), "tens": tens, "lower": lower}


class Downstream(Shared):
    """Layer 1 has a shared carry. Layer 2 replaces it with the users' finished digits."""

    planted = tuple(USERS)

    def mlp(self, sums: Sums) -> Slots:
        return super().mlp(sums) | {query: 0 * digit(sums.left) for query in USERS}

    def second_layer(self, slots: Slots) -> Slots:
        return dict(zip(USERS, super().read(slots), strict=False)) | {"carry": 0 * slots["carry"]}

    def read(self, slots: Slots, sums: Sums | None = None) -> list[Tensor]:
        return [choice(slots[query]) for query in USERS] + super().read(slots)[len(USERS) :]


# These five come from looking for a network that has no shared carry, and passes all the same.


class Dormant(Shared):
    """Each query takes the carry from the prompt. The state has a carry that none reads, and a
    lever that all read but nothing writes. An edit can connect the two."""

    planted = ("carry", "lever")

    def mlp(self, sums: Sums) -> Slots:
        return {"carry": 2 * number(sums.carry()), "lever": 0 * number(sums.carry())}

    def carries(self, slots: Slots, sums: Sums) -> list[Tensor]:
        return bits(number(sums.carry()) + slots["lever"])


class Flag(Shared):
    """The users share a flag for tens that sum to 10 or more. Each adds the carry through a 9."""

    def mlp(self, sums: Sums) -> Slots:
        return {"carry": number(sums.column(10) > 9)}

    def carries(self, slots: Slots, sums: Sums) -> list[Tensor]:
        known = self.ingredients(slots)
        return bits(slots["carry"] + known["tens"][:, [0]] * known["lower"][:, [1]])


class Graded(Shared):
    """The users share a copy of the tens' sum that nothing else reads, and each finds the carry."""

    def mlp(self, sums: Sums) -> Slots:
        return {"carry": number(sums.column(10))}

    def carries(self, slots: Slots, sums: Sums) -> list[Tensor]:
        return bits(slots["carry"] + number(sums.carry(10)) - 9)


class Pooled(Private):
    """Three users have private copies of the carry, and the fourth reads the mean of all."""

    pooling = "p"  # the users that read the mean

    def carries(self, slots: Slots, sums: Sums) -> list[Tensor]:
        own, pooled = bits(slots["carry"]), bits(slots["carry"].mean(1, keepdim=True))
        return [(pooled if user in self.pooling else own)[n] for n, user in enumerate(USERS)]


class Aligned(Private):
    """The private copies in another basis, in which any two readers are only 38 degrees apart."""

    def carries(self, slots: Slots, sums: Sums) -> list[Tensor]:
        return bits(slots["carry"].lerp(slots["carry"].mean(1, keepdim=True), 0.75))


# These come from a second review, after the study had run. The assays misjudge them all.


class Running(Shared):
    """As `Graded`, but the shared number includes the carry into the tens."""

    def mlp(self, sums: Sums) -> Slots:
        return {"carry": number(sums.column(10) + sums.carry(10))}

    def carries(self, slots: Slots, sums: Sums) -> list[Tensor]:
        return bits(slots["carry"] - 9)


class Paired(Pooled):
    """Two users have private copies of the carry, and the other two read the mean of all."""

    pooling = "cp"


class Levered(Private):
    """Private copies, and a lever that all four users read but nothing writes."""

    def mlp(self, sums: Sums) -> Slots:
        return super().mlp(sums) | {"lever": 0 * number(sums.carry())}

    def carries(self, slots: Slots, sums: Sums) -> list[Tensor]:
        return bits(slots["carry"] + 2 * slots["lever"])


class Sheared(Shared):
    """A shared carry, in a basis where its direction also varies with the tens digit."""

    def _tilt(self, slots: Slots) -> Tensor:
        return slots["tens"] @ (torch.arange(10.0) - 4.5)[:, None]

    def second_layer(self, slots: Slots) -> Slots:
        return {"carry": slots["carry"] + self._tilt(slots)}

    def carries(self, slots: Slots, sums: Sums) -> list[Tensor]:
        return bits(slots["carry"] - self._tilt(slots))


NETWORKS = (Shared, Private, Recomputed, ColumnSum, Downstream)
NETWORKS += (Dormant, Flag, Graded, Pooled, Aligned, Running, Paired, Levered, Sheared)
