"""Sealing a comparison with its item list and its files."""

import contextlib
import os
from collections.abc import Iterator
from importlib import resources
from pathlib import Path, PurePosixPath, PureWindowsPath

import pandas as pd

from jspace.bundle.inventory import INVENTORY, is_litter
from jspace.comparison.plan import ComparisonPlan
from jspace.comparison.records import ITEM_LIST, ITEMS, TYPED_ITEMS
from jspace.comparison.report import in_words
from jspace.comparison.sheets import read_file
from jspace.comparison.values import parse_items
from jspace.errors import InputError, MalformedError
from jspace.prereg.plan import TypedPlan, over_limit, parse_toml, unusable
from jspace.prereg.seal import FILES, PLAN, SEAL, Enclosures, Seal
from jspace.stats.bootstrap import bootstrap_work
from jspace.storage.folder import is_confined
from jspace.storage.parquet import MAX_ROWS

MAX_FILES, MAX_FILE_BYTES = 10_000, 256 << 20


def template() -> bytes:
    return (resources.files(__package__) / "template.toml").read_bytes()


def prepare(typed: TypedPlan, base: Path) -> tuple[ComparisonPlan, Enclosures]:
    """The resolved plan, and the files to seal with it. Its paths start at `base`."""
    plan = typed.resolve(ComparisonPlan)
    files, items = listed_files(plan, base), None
    if plan.items is not None:
        path = base / _posix(plan.items)
        files[typed_items_path(plan.items)] = data = read_file(path)
        try:
            items = parse_items(path.name, data)
        except MalformedError as error:
            raise InputError(f"The item list {path} cannot be used: {error}") from None
    if problems := size_problems(plan, items):
        raise unusable(typed.origin, *problems)
    return plan, Enclosures(files, {} if items is None else {ITEMS: ITEM_LIST.encode(items)})


def design_notes(plan: ComparisonPlan, files: Enclosures) -> list[str]:
    listed = "none, so each run has one row"
    if plan.items is not None:
        items = ITEM_LIST.decode(files.derived[ITEMS])
        clusters = items["cluster_id"].nunique()
        grouping = (
            "each its own cluster" if clusters == len(items) else f"in {clusters:,} cluster(s)"
        )
        listed = f"{len(items):,}, {grouping}"
    seeds, conditions = len(plan.seeds), len(plan.conditions)
    return [
        f"Runs: {seeds * conditions} ({seeds} seeds x {conditions} conditions)",
        f"Items: {listed}",
        f"Files: {sum(path.startswith(f'{FILES}/') for path in files.given)}",
        f"Columns to record: {', '.join([*plan.keys, *plan.metrics])}",
        *map(in_words, plan.contrasts),
        plan.design.describe_smallest_p(),
    ]


def size_problems(plan: ComparisonPlan, items: pd.DataFrame | None) -> list[str]:
    count, clusters = (1, 1) if items is None else (len(items), items["cluster_id"].nunique())
    rows = len(plan.seeds) * len(plan.conditions) * count
    conditions = [len(contrast.conditions) for contrast in plan.contrasts]
    return over_limit(
        {
            "rows": (rows, MAX_ROWS),
            "values (rows x metrics)": (rows * len(plan.metrics), 5 * MAX_ROWS),
            **bootstrap_work(plan.resamples, len(plan.seeds), clusters, conditions),
        }
    )


def typed_items_path(name: str) -> str:
    """Where the seal keeps the item list as it was typed."""
    return f"{TYPED_ITEMS}/original{_posix(name).suffix.lower()}"


def sealed_paths(plan: ComparisonPlan, seal: Seal) -> list[str]:
    """The item list, and for each listed path, the sealed files that lie under it."""
    paths = [] if plan.items is None else [ITEMS, typed_items_path(plan.items)]
    sealed = [entry.path for entry in seal.document.files]
    for name in plan.files:
        top = (FILES / _posix(name)).as_posix()
        paths += [path for path in sealed if f"{path}/".startswith(f"{top}/")] or [top]
    return paths


def listed_files(plan: ComparisonPlan, base: Path) -> dict[str, bytes]:
    """The plan's `files`, by their paths in a seal."""
    files: dict[str, bytes] = {}
    room = MAX_FILE_BYTES
    for name in plan.files:
        relative = _posix(name)
        if not name.strip() or (relative.parts and not is_confined(relative.as_posix())):
            raise InputError(f"files: {name!r} must be a relative path within the plan's folder.")
        found = 0
        for path in _walk(base / relative) if (base / relative).is_dir() else [base / relative]:
            key, found = f"{FILES}/{path.relative_to(base).as_posix()}", found + 1
            if not is_confined(key):
                raise InputError(f"files: {str(path)!r} has a name that not every system allows.")
            if key not in files:
                files[key] = read_file(path)
                room -= len(files[key])
            if room < 0 or len(files) > MAX_FILES:
                raise InputError(
                    f"files: a seal takes at most {MAX_FILES:,} files and {MAX_FILE_BYTES >> 20} "
                    f"MiB, and {name!r} goes past that. For large data, list a file of its hashes."
                )
        if not found:
            raise InputError(f"files: the folder {base / relative} holds no file to seal.")
    return files


def is_plans_folder(seal: Seal, base: Path) -> bool:
    """Anywhere else, a file of a sealed name need not be the one that is meant."""
    typed = seal.folder.parse(PLAN, parse_toml)
    for path in base.glob("*.toml"):
        with contextlib.suppress(InputError):
            if TypedPlan.read(path).values == typed:
                return True
    return False


def changed_files(seal: Seal, base: Path) -> list[str]:
    """The sealed files that are now different or gone, if `base` is the plan's folder."""

    def is_same(name: str, data: bytes) -> bool:
        try:
            return read_file(base / name) == data
        except InputError:
            return False

    code = seal.code(len(seal.amendments)) if is_plans_folder(seal, base) else {}
    named = {path.removeprefix(f"{FILES}/"): data for path, data in code.items()}
    return [name for name, data in named.items() if not is_same(name, data)]


def _posix(name: str) -> PurePosixPath:
    return PurePosixPath(PureWindowsPath(name).as_posix())


def _walk(top: Path) -> Iterator[Path]:
    """A folder's files, less hidden ones, caches, and any seals or bundles that lie in it."""

    def wanted(path: Path) -> bool:
        skipped = path.name.startswith(".") or path.name == "__pycache__" or is_litter(path.name)
        return not (skipped or (path / SEAL).exists() or (path / INVENTORY).exists())

    def unreadable(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.")

    for parent, folders, names in os.walk(top, onerror=unreadable, followlinks=True):
        folders[:] = sorted(name for name in folders if wanted(Path(parent, name)))
        yield from filter(wanted, (Path(parent, name) for name in sorted(names)))
