"""`jspace record`: from the user's result files to a bundle."""

import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from jspace.bundle.inventory import INVENTORY, write_inventory
from jspace.bundle.results import SUMMARY, claim_folder, common_paths
from jspace.comparison.analysis import summarize
from jspace.comparison.coverage import Coverage
from jspace.comparison.plan import ComparisonPlan
from jspace.comparison.records import (
    ITEM_LIST,
    ITEMS,
    MEASUREMENTS,
    ORIGINALS,
    RECORD,
    LostRun,
    Recording,
    Summary,
)
from jspace.comparison.sheets import read_file
from jspace.comparison.values import join_files, parse_measurements
from jspace.errors import InputError, MalformedError
from jspace.prereg.seal import Seal
from jspace.storage.documents import FileEntry
from jspace.storage.parquet import MAX_ROWS
from jspace.version import __version__


def record_study(
    seal: Seal, tables: Sequence[Path], root: Path, lost: Sequence[LostRun]
) -> Summary:
    """Nothing is written until every row has been checked against the registration."""
    plan = seal.plan(ComparisonPlan)
    _require_unfinished(root)
    originals = {_stored_name(n, path): read_file(path) for n, path in enumerate(tables, 1)}
    rows, where = _read(tables, list(originals.values()), plan)
    items = None if plan.items is None else seal.folder.table(ITEMS, ITEM_LIST)
    coverage = Coverage(plan, items, rows, lost)
    if problems := list(coverage.problems(where)):
        if plan.items is None and "item_id" in rows:
            problems.append("The plan registers no items, so each run must have a single row.")
        raise InputError(
            "\n  ".join(["The results do not match the registration:", *problems])
            + "\nNothing was recorded. Every registered row is needed once; a run that really "
            "was lost can be declared with --lost SEED:CONDITION:REASON."
        )
    summary = summarize(seal.digest, coverage)
    recording = Recording(
        jspace_version=__version__,
        originals=tuple(originals),
        extra_columns=summary.exploratory_columns,
        lost=tuple(lost),
    )
    with claim_folder(root, seal, plan, resume=True) as folder:
        _require_unfinished(root)
        shutil.rmtree(folder.locate(ORIGINALS), ignore_errors=True)  # an interrupted call's copies
        for path, data in originals.items():
            folder.write(path, data)
        folder.write_table(MEASUREMENTS, recording.table(plan), rows)
        folder.write_document(RECORD, recording)
        folder.write_document(SUMMARY, summary)
        entries = [FileEntry.of(path, data) for path, data in originals.items()]
        entries += map(folder.entry, [*common_paths(seal), MEASUREMENTS, RECORD, SUMMARY])
        write_inventory(folder, seal.digest, entries)
    return summary


def _require_unfinished(root: Path) -> None:
    if (root / INVENTORY).exists():
        raise InputError(
            f"{root} holds results, which are never overwritten. Choose another with -o."
        )


def _stored_name(number: int, path: Path) -> str:
    """Numbered, because one file to a run often means one name in many folders."""
    return f"{ORIGINALS}/{number}_{re.sub(r'[^A-Za-z0-9._-]', '_', path.name)[-100:]}"


def _read(
    paths: Sequence[Path], contents: Sequence[bytes], plan: ComparisonPlan
) -> tuple[pd.DataFrame, Callable[[int], str]]:
    """The rows of all files, and a function that says where one came from."""
    frames = []
    for path, data in zip(paths, contents, strict=True):
        try:
            frames.append(parse_measurements(path.name, data, plan))
        except MalformedError as error:
            raise InputError(f"{path}: {error}") from None
        if sum(map(len, frames)) > MAX_ROWS:
            raise InputError(f"With {path} there are more than {MAX_ROWS:,} rows.")
    lines = [frame.index for frame in frames]
    starts = np.cumsum([0, *map(len, lines)])

    def where(row: int) -> str:
        file = int(np.searchsorted(starts, row, side="right")) - 1
        return f" at {paths[file]} {lines[file].name} {lines[file][row - starts[file]]}"

    try:
        return join_files(frames, plan), where
    except MalformedError as error:
        raise InputError(f"Nothing was recorded: {error}.") from None
