"""Bundles from released versions, which must verify for good. They are never regenerated."""

import shutil
from pathlib import Path

import pytest

import jspace

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(STORED / "format_1.zip", folder)
    return folder


def test_a_lab_confirmation_with_its_discovery(stored):
    audit = jspace.verify(stored / "confirmation", discovery=stored / "discovery")
    assert audit.verdict_line == "VERIFIED (not checked: registration, replay)"
    assert audit.evidence == "REPLICATED_CANDIDATE_EFFECT"  # of planted networks


def test_an_amended_lab_study_still_replays(stored):
    audit = jspace.verify(stored / "amended", replay="all")
    assert audit.verdict_line == "VERIFIED (amended once; not checked: registration)"


def test_a_signed_and_timestamped_comparison(stored):
    trust = {"signers": stored / "allowed_signers", "tsa_roots": stored / "root.pem"}
    audit = jspace.verify(stored / "comparison", **trust)
    assert audit.verdict_line == "VERIFIED (not checked: digest)"
    assert [(each.status, each.p_value) for each in audit.contrasts] == [("SUPPORTED", 1 / 256)]


def test_stored_plans_still_seal(stored, tmp_path):
    for name in ("amended", "discovery"):
        assert jspace.seal(stored / name / "prereg/plan.toml", tmp_path / name).created
