"""Where each file of a lab bundle lies."""

import re

from jspace.lab.terms import Unit
from jspace.storage.folder import WORK

RUNTIME = "runtime.json"
PROGRESS = "progress.jsonl"
STATISTICS = "causal/confirmation_statistics.json"
MIGRATION = "package_hotfix_migration.json"
LOCK = "workspace_lock.json"


def panel(name: str) -> str:
    """Within the seal."""
    return f"panels/{name}.parquet"


def training(unit: Unit) -> str:
    return f"training/seed_{unit.seed}/{unit.arm}"


def record(unit: Unit) -> str:
    return f"{training(unit)}/unit.json"


def metrics(unit: Unit) -> str:
    return f"{training(unit)}/metrics.parquet"


def progress(unit: Unit) -> str:
    return f"{training(unit)}/{PROGRESS}"


def checkpoint(unit: Unit, step: int) -> str:
    return f"{training(unit)}/checkpoints/step_{step}.safetensors"


def is_checkpoint(path: str) -> bool:
    return bool(re.fullmatch(r"training/seed_\d+/\w+/checkpoints/step_\d+\.safetensors", path))


def behavior(unit: Unit) -> str:
    return f"behavior/seed_{unit.seed}/{unit.arm}.parquet"


def derangement(seed: int) -> str:
    return f"behavior/seed_{seed}/derangement.parquet"


def control_audits(seed: int) -> str:
    return f"behavior/seed_{seed}/control_audits.json"


def geometry(unit: Unit) -> str:
    return f"geometry/seed_{unit.seed}/{unit.arm}.parquet"


def bases(unit: Unit) -> str:
    return f"geometry/seed_{unit.seed}/{unit.arm}.safetensors"


def causal(unit: Unit) -> str:
    return f"causal/seed_{unit.seed}/{unit.arm}.parquet"


def stage_tables(unit: Unit) -> list[str]:
    return [behavior(unit), geometry(unit), causal(unit)]


def draft_record(unit: Unit) -> str:
    """`unit.json` from the end of training, until the later stages are done."""
    return f"{work(unit)}/unit.json"


def mutex(unit: Unit) -> str:
    """The name of the lock that whoever works on the unit holds."""
    return f"seed_{unit.seed}_{unit.arm}"


def work(unit: Unit) -> str:
    """The unit's resume state."""
    return f"{WORK}/{mutex(unit)}"
