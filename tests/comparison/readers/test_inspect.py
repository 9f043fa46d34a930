import json
import math
import zipfile

import pytest
from comparison.readers.files import ZSTANDARD, archive, numbers, places, refused, texts

from jspace.comparison.readers import FORMATS, inspect
from jspace.comparison.readers.sheet import Request

INSPECT = FORMATS["inspect"]
EVAL = {"task": "sums", "model": "toy", "task_args": {"shots": 5}, "scorers": [{"name": "match"}]}
HEADER = {"status": "success", "eval": EVAL}


def scored(value, id=1, **more):
    return {"id": id, "epoch": 1, "scores": {"match": {"value": value}}, **more}


def packed(members, method=ZSTANDARD):
    data = archive([(name, json.dumps(content).encode()) for name, content in members], method)
    return INSPECT.read("a.eval", data, Request())


@pytest.fixture(params=["json", "deflate", "zstandard"])
def read(request):
    def read(*samples, **changes):
        header = HEADER | changes
        if request.param == "json":
            data = json.dumps(header | {"samples": samples}).encode()
            return INSPECT.read("a.json", data, Request())
        members = [(f"samples/{n}_epoch_1.json", sample) for n, sample in enumerate(samples)]
        method = zipfile.ZIP_DEFLATED if request.param == "deflate" else ZSTANDARD
        return packed([*members, ("header.json", header)], method)

    return read


def test_grades_and_words_are_numbers(read):
    values = ["C", "P", "I", "N", "yes", "No", "TRUE", "false", True, False, 0.25, math.nan]
    sheet = read(*map(scored, values))
    assert numbers(sheet, "match") == [1, 0.5, 0, 0, 1, 0, 1, 0, 1, 0, 0.25, None]
    assert texts(sheet, "scores.match.value")[:4] == values[:4]
    assert (sheet.metrics, sheet.failure) == (["match"], None)


def test_any_other_text_is_refused_as_a_number(read):
    others = ["maybe", "c", "", "None", "NA", "nan", "0.5", "0,5", " yes", [1], math.inf]
    sheet = read(*map(scored, ["C", *others]))
    assert numbers(sheet, "match") == [1] + ["is not a plain number, true or false"] * len(others)
    assert texts(sheet, "match")[1] == "maybe"


def test_a_dict_or_a_list_of_scores_is_split(read):
    sheet = read(scored({"a": "C", "b": 0.5}), scored({"a": False}), scored(math.nan))
    assert sheet.metrics == ["match.a", "match.b"]
    assert (numbers(sheet, "match.a"), numbers(sheet, "match.b")) == (
        [1, 0, None],
        [0.5, None, None],
    )
    assert sheet.find("match.typo") is None
    assert numbers(read(scored(["I", "C"])), "match.1") == [1]


def test_an_errored_sample_has_no_value_even_if_it_was_scored(read):
    errored = scored("I", error={"message": "timeout"})
    assert numbers(read(scored("C", error=None), errored), "match") == [1, None]
    sheet = read(errored)
    assert numbers(sheet, "match") == numbers(sheet, "match.key") == [None]
    assert sheet.find("typo") is None


def test_any_key_of_the_log_or_of_a_sample_is_a_column(read):
    more = {"metadata": {"topic": "law"}, "messages": [{"content": "x" * 300}]}
    sheet = read(
        scored("C", "q-1", **more), scored("C", 2**63), plan={"steps": [{"solver": "cot"}]}
    )
    assert texts(sheet, "id") == ["q-1", str(2**63)]
    assert texts(sheet, "metadata.topic") == ["law", ""]
    assert texts(sheet, "messages.0.content") == ["x" * 300, ""]
    shared = {"task": "sums", "eval.task_args.shots": "5", "plan.steps.0.solver": "cot"}
    assert {name: texts(sheet, name) for name in shared} == {n: [t] * 2 for n, t in shared.items()}


def test_attachments_make_no_columns(read):
    sheet = read(scored("C", attachments={"0a1b": "text"}))
    assert not [name for name in sheet.names if name.startswith(("attachments", "#"))]


def test_a_scorer_cannot_hide_the_item(read):
    sheet = read({"id": 7, "target": "x", "scores": {"id": {"value": 1}, "target": {"value": 1}}})
    assert (texts(sheet, "id"), texts(sheet, "target"), sheet.metrics) == (["7"], ["1"], ["target"])


def test_an_early_log_has_one_score(read):
    old = {"eval": {"model": "toy"}, "results": {"scores": [{"name": "exact"}]}}
    assert numbers(read({"id": 1, "score": {"value": "C"}}, **old), "exact") == [1]


@pytest.mark.parametrize("status", ["error", "cancelled", "started"])
def test_a_failed_log_with_no_samples_names_its_model(read, status):
    sheet = read(status=status)
    assert (sheet.failure, texts(sheet, "eval.model")) == (status, ["toy"])
    assert texts(sheet, "id") == texts(sheet, "epoch") == texts(sheet, "match") == [""]
    assert places(sheet) == ["the log, which has no samples"]


def test_a_run_that_never_ended_has_only_a_journal():
    sheet = packed([("_journal/start.json", {"eval": EVAL}), ("samples/1.json", scored("C"))])
    assert (sheet.failure, texts(sheet, "eval.model"), sheet.length) == ("started", ["toy"], 1)
    assert texts(sheet, "status") == ["started"]


def test_the_last_member_of_a_name_wins():
    name = "samples/1_epoch_1.json"
    first = [("header.json", HEADER | {"status": "error"}), (name, scored("I"))]
    sheet = packed([*first, (name, scored("C")), ("header.json", HEADER)])
    assert (sheet.failure, numbers(sheet, "match")) == (None, [1])
    assert places(sheet) == [f"member {name!r}"]


def test_only_logs_are_selected():
    logs = ["a.eval", "2026-01-01T00-00-00_task_id.json", "renamed.json"]
    others = ["logs.json", "listing.json", "eval-set.json", ".eval-set-id", "._a.eval", "a.csv"]
    assert list(filter(INSPECT.selects, logs + others)) == logs


def test_a_refusal_gives_the_member_and_the_cause(monkeypatch):
    with refused("is not an Inspect log, or is cut short"):
        INSPECT.read("a.eval", b"PK", Request())
    with refused("it has no object `eval`"):
        INSPECT.read("a.json", b'{"lr": 1}', Request())
    with refused("it has no member header.json"):
        packed([("samples/1.json", scored("C"))])
    with refused("member 'samples/1.json' is not one JSON object"):
        packed([("header.json", HEADER), ("samples/1.json", [])])
    monkeypatch.setattr(inspect, "MAX_LOG_BYTES", 1000)
    with refused("unpacks to more than 1,000 bytes"):
        packed([("header.json", HEADER), *((f"samples/{n}.json", scored(1)) for n in range(50))])


def test_a_long_score_is_beyond_the_limit(read):
    assert numbers(read(scored(10**500)), "match") == ["is beyond the limit of 1e+100"]


def test_a_log_that_declares_too_much_is_not_unpacked():
    members = [("header.json", b""), ("samples/1.json", b""), ("samples/2.json", b"")]
    with refused("^unpacks to more than 4,294,967,296 bytes"):
        INSPECT.read("a.eval", archive(members, declared=2**31), Request())
