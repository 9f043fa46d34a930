"""The published study. Its bundles are never regenerated. `.ci/run` replays the confirmation."""

import re
from pathlib import Path

import pytest

from jspace.api.locating import open_seal
from support.commands import run, snapshot

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/study.md").read_text(encoding="utf-8")
SEALS = {
    "cpu_pilot": "da4272fcac9f1c9dd3002f45a43a36965901ec45f21655e07cc0027eee4bb193",
    "cpu_discovery": "f8ccb39c62e43c3f99863452f63ceeebde7a6727d937f0e3198d6271ebb5913b",
    "cpu_confirmatory": "06ebba95af7d84fe177b465b853bf12e8d8c73e6229134037c3525c15e600936",
}
BUNDLES = {
    "cpu_discovery": ("--replay", 64, "--replay-seed", 1),
    "cpu_confirmatory": ("--discovery", ROOT / "audits/cpu_discovery"),
}


@pytest.mark.parametrize("name", SEALS)
def test_each_seal_is_intact_and_listed_by_its_digest(name):
    seal = open_seal(ROOT / "prereg" / name)
    assert seal.digests == [SEALS[name]]
    assert re.search(rf"prereg/{name}\).*{seal.digest}", PAGE)


@pytest.mark.parametrize("name", BUNDLES)
def test_a_bundle_verifies_and_its_page_quotes_the_audit(name):
    result = run("verify", ROOT / "audits" / name, "--expect-seal", SEALS[name], *BUNDLES[name])
    assert result.exit_code == 0, result.output
    quoted = dict(zip(BUNDLES, re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL), strict=True))
    assert set(quoted[name].splitlines()) <= set(result.stdout.splitlines())
    assert SEALS[name] in (ROOT / f"audits/{name}.html").read_text(encoding="utf-8")


def test_the_bundles_are_small():
    assert sum(map(len, snapshot(ROOT / "audits").values())) < 25_000_000
