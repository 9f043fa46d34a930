"""What holds for every published study that is an ordinary comparison."""

import ast
import runpy
from pathlib import Path

import pytest

import jspace
from support.commands import snapshot

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.parametrize("name", ["carry", "queries"])


@pytest.mark.slow
def test_the_figure_is_drawn_from_the_bundle(name, tmp_path):
    draw = runpy.run_path(str(ROOT / "studies" / name / "figure.py"))["main"]
    draw(ROOT / "audits" / name, tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_the_working_folder_is_what_was_sealed_and_run(name):
    seal = ROOT / "prereg" / name
    assert snapshot(seal) == snapshot(ROOT / "audits" / name / "prereg")
    for sealed in [seal / "plan.toml", *(seal / "files").glob("*.*")]:
        assert sealed.read_bytes() == (ROOT / "studies" / name / sealed.name).read_bytes()


def names_used(script):
    used = set()
    for node in ast.walk(ast.parse(script.read_bytes())):
        match node:
            case ast.ImportFrom(module=module, names=names) if module.startswith("jspace"):
                used |= {f"{module}.{each.name}" for each in names}
            case ast.Attribute(value=ast.Name(id="jspace"), attr=attribute):
                used.add(f"jspace.{attribute}")
    return used


def test_its_code_uses_the_public_api_alone(name):
    public = {f"jspace.{each}" for each in jspace.__all__}
    sealed = sorted((ROOT / "prereg" / name / "files").glob("*.py"))
    assert len(sealed) >= 3
    for script in sealed:
        assert set() < names_used(script) <= public, script
    for script in (ROOT / "studies" / name).glob("*.py"):
        assert names_used(script) <= public, script


def test_it_is_small(name):
    folders = (ROOT / folder / name for folder in ("audits", "prereg", "studies"))
    assert sum(len(data) for folder in folders for data in snapshot(folder).values()) < 15_000_000
