"""Plans for tests: a profile with some values changed."""

import tomllib

import tomli_w

from jspace.lab.plan.model import LabPlan
from jspace.lab.plan.profile import profile_text
from jspace.storage.documents import validate


def changed(values, **changes):
    """A dict changes the keys that it names within a section, and None removes a key."""
    result = dict(values)
    for key, value in changes.items():
        both = isinstance(value, dict) and key in values
        result[key] = changed(values[key], **value) if both else value
    return {key: value for key, value in result.items() if value is not None}


def profile(name, /, **changes):
    return changed(tomllib.loads(profile_text(name).decode()), **changes)


def stage(structure, last_step, low=3, high=3, ragged=False):
    return {
        "structure": structure,
        "last_step": last_step,
        "min_width": low,
        "max_width": high,
        "ragged": ragged,
    }


def panels(size):
    names = ("validation", "validation_ood", "iid", "carry", "borrow", "no_transfer", "ood")
    return dict.fromkeys(names, size)


def tiny(**changes):
    """Real training that takes about a second a unit, through every stage."""
    base = profile(
        "workspace_smoke",
        name="tiny",
        model={"layers": 2, "width": 16, "heads": 2},
        training={"steps": 30, "resume_every": 4, "checkpoints": [0, 10], "learning_rate": 0.01},
        curriculum=[stage("mixed", 30)],
        panels={"ood_widths": [4]},
        geometry={"layer_pairs": [[1, 2]], "ranks": [2]},
    )
    return changed(base, **changes)


def resolve(values):
    return validate(LabPlan, values)


def write(folder, values):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "plan.toml"
    path.write_text(tomli_w.dumps(values), encoding="utf-8", newline="\n")
    return path
