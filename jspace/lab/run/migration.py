"""Recording how far a run had got when it took up an amendment."""

from jspace.lab import layout
from jspace.lab.neural.checkpoints import resume_states
from jspace.lab.plan.model import LabPlan
from jspace.lab.records import Migration, Migrations, UnitRecord, UnitStep
from jspace.lab.run.unit import unit_mutex
from jspace.lab.terms import Unit
from jspace.prereg.seal import Seal
from jspace.storage.folder import Folder


def record_migrations(folder: Folder, seal: Seal, plan: LabPlan) -> list[Migration]:
    """Add an entry for each amendment that has none yet, and return those."""
    done: tuple[Migration, ...] = ()
    if folder.exists(layout.MIGRATION):
        done = folder.document(layout.MIGRATION, Migrations).migrations
    if not (pending := seal.amendments[len(done) :]):
        return []
    require_idle(folder, plan)  # a unit may have begun while the amendment was being copied in
    steps = tuple(UnitStep(seed=u.seed, arm=u.arm, step=_step(folder, u)) for u in plan.units)
    paths = [*map(layout.derangement, plan.seeds)]
    paths += [path for unit in plan.units for path in layout.stage_tables(unit)]
    tables = tuple(map(folder.entry, filter(folder.exists, sorted(paths))))
    added = [
        Migration(
            amendment=amendment.digest,
            from_source=seal.sources[amendment.number - 1],
            to_source=seal.sources[amendment.number],
            resumed_from=steps,
            tables=tables,
        )
        for amendment in pending
    ]
    folder.write_document(layout.MIGRATION, Migrations(migrations=(*done, *added)))
    return added


def require_idle(folder: Folder, plan: LabPlan) -> None:
    """A unit that is still running would move on from what is recorded."""
    for unit in plan.units:
        with unit_mutex(folder, unit):
            pass


def _step(folder: Folder, unit: Unit) -> int:
    for path in filter(folder.exists, (layout.record(unit), layout.draft_record(unit))):
        return folder.document(path, UnitRecord).steps
    states = resume_states(folder.within(layout.work(unit)))
    return next((step for step, tensors in states if tensors is not None), 0)
