import numpy as np
import pandas as pd
import pytest

from jspace.lab.arithmetic.scoring import is_valid, score_assays

PAIR = pd.DataFrame(
    [["+", 372, 465, "837", "737"]],
    columns=["operator", "clean_left", "clean_right", "clean_target", "corrupt_target"],
).assign(pair_id=7)
HONEST = {
    "clean": "837",
    "corrupt": "737",
    "transplant": "737",
    "ablation": "537",
    "patch": "837",
    "rescue": "837",
}


def score(column, **outputs):
    """The assays in which `column` holds. An output that ends in a dot never reached EOS."""
    rows = [(7, a, text.rstrip("."), "." not in text) for a, text in (HONEST | outputs).items()]
    frame = pd.DataFrame(rows, columns=["pair_id", "assay", "generated", "terminated"])
    return set(frame["assay"][score_assays(frame, PAIR)[column]])


@pytest.mark.parametrize(
    ("text", "terminated", "valid"),
    [
        ("1234", True, True),
        ("007", True, True),
        ("12345", True, False),
        ("123", False, False),
        ("", True, False),
        ("<45>", True, False),
    ],
)
def test_validity(text, terminated, valid):
    outputs = pd.DataFrame({"generated": [text], "terminated": [terminated]})
    assert is_valid(outputs, np.array([3])).item() == valid


@pytest.mark.parametrize(
    ("outputs", "unqualified"),
    [
        ({}, set()),
        ({"transplant": "837"}, {"rescue"}),
        ({"corrupt": "738"}, {"patch", "transplant", "rescue"}),
        ({"clean": "838"}, {"patch", "transplant", "rescue"}),
        ({"clean": "837."}, {"ablation", "patch", "transplant", "rescue"}),
    ],
)
def test_qualification(outputs, unqualified):
    assert set(HONEST) - score("qualified", **outputs) == unqualified


def test_success():
    assert score("success") == set(HONEST)
    assert "patch" not in score("success", patch="837.")
    assert "ablation" in score("success", ablation="837.")
    assert "ablation" not in score("success", clean="900", ablation="900")


def test_the_directional_audit():
    outputs = {"patch": "838", "rescue": "737", "transplant": "7377", "ablation": "837"}
    assert score("affected_ok", **outputs) == {"clean", "corrupt", "patch"}
    assert score("unaffected_ok", **outputs) == {"clean", "corrupt", "rescue", "ablation"}


@pytest.mark.parametrize("assays", [[*HONEST, "clean"], list(HONEST)[1:]])
def test_a_pair_needs_exactly_one_clean_row(assays):
    frame = pd.DataFrame({"pair_id": 7, "assay": assays, "generated": "837", "terminated": True})
    with pytest.raises(ValueError, match=r"duplicate|non-finite"):
        score_assays(frame, PAIR)
