import pytest

from jspace.errors import MalformedError
from jspace.storage.documents import Record, Seed, canonical_json, parse_json, validate


class Example(Record):
    seed: Seed
    share: float


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (b'{"a": 1, "b": {"c": 1, "c": 2}}', "'c' is repeated"),
        (b'{"a": NaN}', "NaN"),
        (b'{"a": -Infinity}', "Infinity"),
        (b"[1]", "expected a JSON object"),
        (b'{"a": 1', "not valid JSON"),
        (b'{"a": "\xff"}', "not valid JSON"),
    ],
)
def test_ambiguous_or_broken_json_is_refused(text, words):
    with pytest.raises(MalformedError, match=words):
        parse_json(text)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2**53},
        {"seed": 1.0},
        {"seed": "1"},
        {"seed": True},
        {"share": float("nan")},
        {"x": 1},
    ],
)
def test_records_take_no_coercion_and_name_the_key(change):
    with pytest.raises(MalformedError, match=f"^{next(iter(change))}: "):
        validate(Example, {"seed": 1, "share": 0.5} | change)


def test_canonical_json_sorts_keys_and_spells_numbers_one_way():
    assert (
        canonical_json({"b": 1.0, "a": [1e-7, 2**53 - 1]}) == b'{"a":[1e-7,9007199254740991],"b":1}'
    )
