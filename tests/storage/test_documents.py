import pytest

from jspace.errors import MalformedError
from jspace.storage.documents import Record, Seed, canonical_json, parse_json, validate


class Example(Record):
    seed: Seed
    share: float
    more: tuple[Seed, ...] = ()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (b'{"a": 1, "b": {"c": 1, "c": 2}}', "'c' is repeated"),
        (b'{"a": NaN}', "NaN"),
        (b'{"a": -Infinity}', "Infinity"),
        (b"[1]", "expected a JSON object"),
        (b'{"a": 1', "not valid JSON"),
        pytest.param(b'{"a": [-%s]}' % (b"9" * 5000), r"^a\[0\]: .* 4,300 digits", id="number"),
        pytest.param(b"[%s]" % (b"9" * 5000), "4,300 digits", id="number in no object"),
        pytest.param(b'{"a": %s}' % (b"[" * 32 + b"]" * 32), "^a: .* than 32 deep", id="deep"),
        pytest.param(b'{"a": [%s""]}' % (b'"",' * 10**6), "^a: has 1,000,001 entries", id="long"),
        pytest.param(b"[" * 100_000, "more than 32 deep", id="deeper"),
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


def test_of_many_problems_only_the_first_are_named(monkeypatch):
    with pytest.raises(MalformedError) as caught:
        validate(Example, {"seed": 1, "share": 0.5, "more": [-1] * 2_000})
    assert caught.value.problems[49:] == (
        "more[49]: must be at least 0, found -1",
        "and 1,950 more problems",
    )
    monkeypatch.setattr("jspace.storage.documents._MAX_ERRORS", 1_999)
    with pytest.raises(MalformedError, match=r"^has 2,000 values that are wrong"):
        validate(Example, {"seed": 1, "share": 0.5, "more": [-1] * 2_000})


@pytest.mark.parametrize(
    ("sign", "digits", "problem"),
    [
        ("", 4300, "must be at most"),
        ("", 4301, "has more than 4,300 digits"),
        ("-", 4299, "must be at least"),
        ("-", 4300, "has more than 4,300 digits"),
    ],
)
def test_a_number_on_either_side_of_the_limit_is_refused_by_its_key(sign, digits, problem):
    text = f'{{"seed": {sign}{"9" * digits}, "share": 0.5}}'
    with pytest.raises(MalformedError, match=f"^seed: {problem}"):
        validate(Example, parse_json(text.encode()))
