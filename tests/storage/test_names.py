import unicodedata

import pytest

from jspace.storage.names import find, unlisted, unportable

NFC, NFD = (unicodedata.normalize(form, "données") for form in ("NFC", "NFD"))


@pytest.mark.parametrize(
    ("paths", "words"),
    [
        (["aux.py"], "device"),
        (["src/NUL"], "device"),
        (["Com1.tar.gz"], "device"),
        (["lpt² .txt"], "device"),
        (["con/train.py"], "'con' cannot travel"),
        (["a:b.py"], "allows none of"),
        (["what?.csv"], "allows none of"),
        (["a\\b"], "allows none of"),
        (["notes."], "at the end"),
        (["data /x"], "at the end"),
        (["line\nbreak"], "control character"),
        (["caf\udce9"], "not Unicode"),
        (["é" * 100], "255 bytes"),
        (["__pycache__/a.pyc"], "passes over"),
        (["Util.py", "util.py"], "'Util.py' and 'util.py' are one name"),
        (["Src/a.py", "src/b.py"], "'Src' and 'src' are one name"),
        (["data", "DATA/a.csv"], "'data' and 'DATA' are one name"),
        ([NFC, NFD], "are one name"),
    ],
)
def test_a_name_that_some_system_cannot_hold_is_named(paths, words):
    [problem] = unportable(paths)
    assert words in problem


def test_ordinary_names_travel():
    names = ["auxiliary.py", "com10", "x.con", ".env", "a b/c d.py", "a b/e.py", NFC, "模型.py"]
    assert list(unportable(names)) == []


@pytest.mark.parametrize(("stored", "asked"), [(NFC, NFD), (NFD, NFC)])
def test_a_path_is_found_under_either_encoding_of_its_accents(tmp_path, stored, asked):
    (tmp_path / stored).mkdir()
    (tmp_path / stored / stored).write_bytes(b"x")
    assert find(tmp_path, f"{asked}/{asked}").read_bytes() == b"x"


def test_a_second_spelling_beside_the_listed_one_is_unlisted():
    assert unlisted([NFD, "other"], [NFC]) == ["other"]
    assert unlisted([NFC, NFD], [NFC]) == [NFD]
