"""Reading a run's tables. Which must exist follows from the plan and the recomputed gates."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pandas as pd

from jspace.bundle.results import SUMMARY
from jspace.errors import BadFileError, MissingFileError
from jspace.lab import layout, tables
from jspace.lab.analysis.gates import gets_geometry
from jspace.lab.analysis.selection import assay_site, registered_sites
from jspace.lab.analysis.summary import confirmation_statistics, workspace_lock
from jspace.lab.analysis.units import UnitData
from jspace.lab.arithmetic.panels import Panels, final_items
from jspace.lab.bases import decode_bases
from jspace.lab.plan.model import LabPlan
from jspace.lab.records import Site, Summary, UnitRecord
from jspace.lab.terms import CONDITIONS, Unit
from jspace.storage.documents import Document
from jspace.storage.folder import Folder
from jspace.storage.rows import cross, key_problems
from jspace.storage.tables import Table

T = TypeVar("T")


class _UnusableError(Exception):
    """A file has been noted as faulty, so what follows from it cannot be read."""


@dataclass
class Gathered:
    """The complete units and audits, every path called for, and what is wrong with the rest."""

    folder: Folder
    plan: LabPlan
    panels: Panels
    amended: bool
    units: list[UnitData] = field(default_factory=list)
    derangements: dict[int, pd.DataFrame] = field(default_factory=dict)
    paths: list[str] = field(default_factory=lambda: [layout.RUNTIME, layout.PROGRESS])
    incomplete: list[BadFileError] = field(default_factory=list)
    malformed: list[BadFileError] = field(default_factory=list)
    misplaced: list[BadFileError] = field(default_factory=list)  # at other layers or ranks

    def __post_init__(self) -> None:
        self.paths += [layout.MIGRATION] if self.amended else []
        for seed in self.plan.seeds:
            try:
                self.derangements[seed] = self._derangement(seed)
            except _UnusableError:
                continue
        for unit in self.plan.units:
            try:
                self.units.append(self._unit(unit))
            except _UnusableError:
                continue

    @cached_property
    def items(self) -> pd.DataFrame:
        return final_items(self.plan, self.panels)

    @property
    def faults(self) -> list[BadFileError]:
        return [*self.malformed, *self.incomplete]

    def conclusions(self, summary: Summary) -> dict[str, Document]:
        """The documents that state the results, by path."""
        documents: dict[str, Document] = {}
        if self.plan.phase == "confirmation":
            documents[layout.STATISTICS] = confirmation_statistics(summary)
        if summary.lock is not None:
            used = sorted(path for path in self.paths if path.endswith(".parquet"))
            entries = [self.folder.entry(path) for path in used]
            documents[layout.LOCK] = workspace_lock(self.plan, summary, entries)
        return documents | {SUMMARY: summary}

    def _derangement(self, seed: int) -> pd.DataFrame:
        path, plan = layout.derangement(seed), self.plan
        self.paths.append(layout.control_audits(seed))
        strata = self._read(path, partial(tables.DERANGEMENT.decode, max_rows=100 * plan.windows))
        # The strata depend on the data, but those of each window must add up to a whole one.
        sizes = strata.groupby(["seed", "window"], as_index=False)[["rows"]].sum()
        windows = {"seed": seed, "window": range(plan.windows), "rows": plan.derangement.window}
        keys = strata[list(tables.DERANGEMENT.key)]
        self._require(path, key_problems(sizes, pd.DataFrame(windows)))
        self._require(path, key_problems(keys, keys.drop_duplicates()))
        return strata

    def _unit(self, unit: Unit) -> UnitData:
        plan, rules = self.plan, self.plan.training
        record = self._record(unit)
        self.paths += [layout.progress(unit), *(entry.path for entry in record.checkpoints)]
        read = partial(self._table, unit)
        steps = np.array(rules.metric_steps(record.steps), dtype=np.int64)
        data = UnitData(unit, record, read(layout.metrics(unit), tables.METRICS, {"step": steps}))
        if record.outcome == "diverged":
            return data

        items = self.items[["panel", "item_id"]]
        behavior = read(layout.behavior(unit), tables.BEHAVIOR, items)
        if not gets_geometry(behavior, unit.arm, plan.gates):
            return replace(data, behavior=behavior)

        sites = pd.DataFrame([site.model_dump() for site in registered_sites(plan.geometry)])
        prefixes = self.panels["geometry_select"][["item_id"]]
        geometry = read(layout.geometry(unit), tables.GEOMETRY, sites, prefixes)
        bases = self._read(layout.bases(unit), partial(decode_bases, plan=plan))
        data = replace(data, behavior=behavior, geometry=geometry, bases=bases)
        if (site := assay_site(geometry, plan)) is None:
            return data

        factors = (
            pd.DataFrame([site.model_dump()]),
            pd.DataFrame(sorted(CONDITIONS), columns=["assay", "basis"]),
            self.panels[f"pairs_{unit.arm}"][["cluster_id", "pair_id"]],
        )
        return replace(data, causal=read(layout.causal(unit), tables.CAUSAL, *factors))

    def _record(self, unit: Unit) -> UnitRecord:
        path, rules = layout.record(unit), self.plan.training
        record = self._load(path, partial(self.folder.document, path, UnitRecord))
        problems = []
        if (record.seed, record.arm) != unit:
            problems.append(f"expected {unit}, found {Unit(record.seed, record.arm)}")
        finished = record.outcome == "completed"
        if record.steps > rules.steps or finished != (record.steps == rules.steps):
            problems.append(
                f"outcome: {record.outcome} after {record.steps} of {rules.steps} steps"
            )
        kept = [layout.checkpoint(unit, n) for n in rules.checkpoint_steps if n <= record.steps]
        if (found := [entry.path for entry in record.checkpoints]) != kept:
            problems.append(f"expected the checkpoints {kept}, found {found}")
        self._require(path, problems)
        return record

    def _table(
        self, unit: Unit, path: str, schema: Table, *factors: pd.DataFrame | dict[str, np.ndarray]
    ) -> pd.DataFrame:
        expected = cross(pd.DataFrame([unit]), *factors)[list(schema.key)]
        frame = self._read(path, partial(schema.decode, max_rows=10 * len(expected) + 10_000))
        if problems := key_problems(frame, expected):
            if "rank" in schema.key and (strays := _sites(frame) - _sites(expected)):
                message = f"expected {'; '.join(sorted(_sites(expected)))}, found {min(strays)}"
                self.misplaced.append(self.folder.fault(path, message))
            self._require(path, problems)
        return frame

    def _read(self, path: str, parser: Callable[[bytes], T]) -> T:
        return self._load(path, partial(self.folder.parse, path, parser))

    def _load(self, path: str, load: Callable[[], T]) -> T:
        self.paths.append(path)
        try:
            return load()
        except BadFileError as fault:
            faults = self.incomplete if isinstance(fault, MissingFileError) else self.malformed
            faults.append(fault)
            raise _UnusableError from None

    def _require(self, path: str, problems: list[str]) -> None:
        if problems:
            self.incomplete.append(self.folder.fault(path, *problems))
            raise _UnusableError


def _sites(rows: pd.DataFrame) -> set[str]:
    sites = rows[list(Site.model_fields)].drop_duplicates().to_dict("records")
    return {str(Site.model_validate(site)) for site in sites}
