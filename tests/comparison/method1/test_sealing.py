import pytest

import jspace
from support.commands import run
from support.comparisons import contrast, rows, seal
from support.forging import read_json


def test_the_template_seals_once_its_placeholders_are_filled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("prereg", "init", "comparison")
    plan = tmp_path / "plan.toml"
    plan.write_text(plan.read_text().replace("TODO: ", ""))
    assert "jspace record" in run("prereg", "seal").stdout


def test_listed_files_are_copied_and_a_change_to_one_is_another_seal(tmp_path):
    for path in ("train.py", "configs/a/b.yaml", "configs/.secret", "configs/__pycache__/c.pyc"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(path)
    files = ["./train.py", "configs/", "configs\\a\\b.yaml"]
    sealed = read_json(seal(tmp_path, files=files) / "seal.json")
    copied = [entry["path"] for entry in sealed["files"] if entry["path"].startswith("files/")]
    assert copied == ["files/configs/a/b.yaml", "files/train.py"]
    assert (sealed["plan"]["alpha"], sealed["plan"]["confidence"]) == (0.05, 0.95)
    (tmp_path / "train.py").write_text("changed")
    with pytest.raises(jspace.InputError, match=r"different files/train\.py.*prereg amend"):
        seal(tmp_path, files=files)


def test_a_changed_item_list_is_not_offered_an_amendment(tmp_path):
    seal(tmp_path)
    with pytest.raises(jspace.InputError, match=r"different items/original\.csv") as caught:
        seal(tmp_path, items="item_id\nother")
    assert "prereg amend" not in str(caught.value)


def test_record_warns_of_sealed_files_that_changed_until_they_are_amended(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("kept.py", "edited.py", "gone.py"):
        (tmp_path / name).write_text(name)
    seal(tmp_path, files=["."])
    rows().to_csv("rows.csv", index=False)

    def warning(output):
        result = run("record", tmp_path / "seal", tmp_path / "rows.csv", "-o", tmp_path / output)
        assert result.exit_code == 0
        return result.stdout.partition("Warning: sealed files have changed")[2]

    assert not warning("first")
    (tmp_path / "edited.py").write_text("changed")
    (tmp_path / "gone.py").unlink()
    assert "recorded, edited.py and gone.py differed" in warning("second")
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(tmp_path / "first")
        assert not warning("third")
    run("prereg", "amend", "seal", "--reason", "A typo.")
    assert not warning("fourth")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"seeds": [1, 2, 3, 4]}, "can never reject"),
        ({"seeds": list(range(21)), "alpha": 0.001}, "Register more resamples"),
        ({".alpha": 0.05}, ".alpha: is not a known key"),
        ({"seeds": [1, 2]}, "Register at least 5 seeds"),
        (
            {"seeds": [1, 2, 3, 4, 5], "contrasts": [contrast(direction="two-sided")]},
            "never reject",
        ),
        ({"contrasts": [contrast(direction="two-sided", controls=["a", "b"])]}, "only one"),
        ({"contrasts": [contrast(controls=["new"])]}, "both the treatment and a control"),
        ({"contrasts": [contrast(controls="old")]}, "expected a list"),
        ({"contrasts": [contrast(metric="Seed")]}, "cannot be the metric"),
        ({"contrasts": [contrast(), contrast()]}, "more than one is named 'c'"),
        ({"kind": "comparision"}, 'expected "lab" or "comparison"'),
        ({"files": ["../x"]}, "within the plan's folder"),
        ({"files": ["absent.py"]}, "absent.py does not exist"),
        ({"items": "item_id\na\nb\na"}, "line 4: item_id 'a' is repeated"),
        ({"items": "item_id,cluster_id\na,"}, "line 2: cluster_id '' is empty"),
        ({"items": "item_id,cluster\na,b"}, "name it cluster_id"),
        ({"items": "a\nitem_id\nz"}, "looks like data"),
        ({"items": "item_id"}, "lists no item"),
    ],
)
def test_refusals(tmp_path, changes, words):
    with pytest.raises(jspace.InputError) as caught:
        seal(tmp_path, **changes)
    assert words in str(caught.value)
