"""When an export is refused, and what it may replace."""

from pathlib import Path

import pytest

import jspace
from jspace.report.export import destination
from support import studies
from support.commands import run, snapshot
from support.systems import needs_links


@pytest.fixture(autouse=True)
def _study(_in_a_folder_of_its_own):
    studies.seal()
    studies.audited(studies.rows())


def assert_refused(source, output, code, words):
    before = snapshot(Path())
    outcome = run("export", source, "-o", output)
    assert (outcome.exit_code, words in outcome.stderr) == (code, True), outcome.output
    assert snapshot(Path()) == before


@pytest.mark.parametrize("path", ["seal/plan.toml", "results/experiment_summary.json"])
def test_nothing_is_exported_from_a_changed_source(path):
    studies.save(Path(path).read_text() + "\n", path)
    assert_refused(Path(path).parent, "out", 1, Path(path).name)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "output", ["results", "results/a/b", "seal/out", pytest.param("link/out", marks=needs_links)]
)
def test_nothing_is_written_in_a_bundle_or_a_seal(output):
    if output == "link/out":
        Path("link").symlink_to("results")
    for source in ("seal", "results"):
        assert_refused(source, output, 2, "lies in a bundle or a seal")


def test_a_users_file_is_never_overwritten():
    studies.save("Mine.", "mine/registration.md")
    assert_refused("seal", "mine", 2, "holds registration.md")
    assert_refused("seal", "table.csv", 2, "is not a folder")
    jspace.export("seal", "out")
    studies.save("Edited.", "out/registration.md")
    assert_refused("seal", "out", 2, "holds registration.md")


def test_an_earlier_export_is_replaced_whole():
    assert run("export", "results", "-o", "out").exit_code == 0
    first = snapshot(Path("out"))
    jspace.export("results", "out")
    assert snapshot(Path("out")) == first
    assert jspace.export("seal", "out") == (Path("out/registration.md"),)
    assert {path.name for path in Path("out").iterdir()} == {
        "registration.md",
        destination.MANIFEST,
    }


def test_a_failure_halfway_leaves_the_earlier_export(monkeypatch):
    def replace(start, end):
        if end.name == "methods.md":
            raise OSError(28, "No space left on device")
        start.replace(end)

    jspace.export("seal", "out")
    monkeypatch.setattr(destination, "replace", replace)
    assert_refused("results", "out", 1, "No space left")
