"""Whatever a bundle holds, the audit ends soon, with no traceback and no better a result."""

import contextlib
import io
import json
import shutil
import zipfile
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jspace
from jspace.comparison.method1.plan import ComparisonPlan
from jspace.comparison.method1.values import parse_items, parse_measurements
from jspace.errors import MalformedError
from jspace.lab import tables
from jspace.lab.bases import decode_bases
from jspace.prereg.plan import parse_toml
from jspace.prereg.source import pack, unpack
from jspace.storage.documents import parse_json, validate
from jspace.storage.parquet import read_parquet
from support import comparisons, plans
from support.commands import snapshot
from support.forging import assert_caught, assert_finding, read_json, relist, reseal

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


def damaged(data, original):
    at = data.draw(st.integers(0, len(original)))
    cut = data.draw(st.sampled_from([0, 1, 1, 8, len(original)]))
    return original[:at] + data.draw(st.binary(max_size=cut % 9 or 2)) + original[at + cut :]


def rewritten(data, value):
    """The same JSON, with one value somewhere in it replaced or dropped."""
    if not (isinstance(value, dict | list) and value):
        return data.draw(JSON)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if data.draw(st.integers(0, 5)):
        value[key] = rewritten(data, value[key])
    else:
        del value[key]
    return value


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A real effect and a null one."""
    folder = tmp_path_factory.mktemp("recorded")
    contrasts = [comparisons.contrast(), comparisons.contrast(name="null", direction="less")]
    return comparisons.record(
        comparisons.seal(folder, contrasts=contrasts), folder, comparisons.rows()
    ).path


def assert_no_gain(data, honest, tmp_path_factory, before):
    root = shutil.copytree(honest, tmp_path_factory.mktemp("damaged") / "results")
    path = data.draw(st.sampled_from(sorted(set(snapshot(root)) - {"inventory.json"})))
    action = data.draw(st.sampled_from(["rewrite", "damage", "delete"]))
    if action == "delete":
        (root / path).unlink()
    elif action == "rewrite" and path.endswith(".json"):
        (root / path).write_text(json.dumps(rewritten(data, read_json(root / path))))
    else:
        (root / path).write_bytes(damaged(data, (root / path).read_bytes()))
    relist(root)
    with contextlib.suppress(jspace.InputError):
        after = jspace.verify(root)
        assert after.evidence in (before.evidence, "NONE")
        assert all(c in before.contrasts or c.status == "NOT_EVALUABLE" for c in after.contrasts)
        assert not (action == "delete" and after.verified)


@settings(max_examples=60)
@given(data=st.data())
def test_no_damage_improves_a_comparison(recorded, tmp_path_factory, data):
    assert_no_gain(data, recorded, tmp_path_factory, jspace.verify(recorded))


def test_no_damage_improves_a_lab_study(discovery, tmp_path_factory):
    before = jspace.verify(discovery)

    @settings(max_examples=10)
    @given(st.data())
    def attempt(data):
        assert_no_gain(data, discovery, tmp_path_factory, before)

    attempt()


@pytest.fixture(scope="module")
def loaders(tiny_run):
    """Each loader, with a file that it reads."""
    files, rows = snapshot(tiny_run), comparisons.rows()
    measurements = partial(parse_measurements, plan=validate(ComparisonPlan, comparisons.plan()))
    bases = partial(decode_bases, plan=plans.resolve(plans.tiny()))
    return {
        "json": (parse_json, files["inventory.json"]),
        "toml": (parse_toml, files["prereg/plan.toml"]),
        "table": (tables.BEHAVIOR.decode, files["behavior/seed_1/correct.parquet"]),
        "bases": (bases, files["geometry/seed_1/correct.safetensors"]),
        "zip": (unpack, pack({"a.py": b"x = 1\n" * 9, "b.py": b""})),
        "items": (partial(parse_items, "t.csv"), b'item_id,cluster_id\n"a",1\nb,2\n'),
        "csv": (partial(measurements, "t.csv"), rows[:3].to_csv().encode()),
        "jsonl": (
            partial(measurements, "t.jsonl"),
            rows[:2].to_json(orient="records", lines=True).encode(),
        ),
        "parquet": (partial(measurements, "t.parquet"), rows[:3].to_parquet()),
    }


@pytest.mark.parametrize(
    "name", ["json", "toml", "table", "bases", "zip", "items", "csv", "jsonl", "parquet"]
)
@settings(max_examples=150)
@given(data=st.data())
def test_a_loader_reads_damaged_bytes_or_says_what_is_wrong(loaders, name, data):
    load, original = loaders[name]
    try:
        load(damaged(data, original))
    except MalformedError as error:
        problems = error.problems
    else:
        problems = ["none"]
    assert all(problems)


def parquet(column):
    sink = io.BytesIO()
    pq.write_table(pa.table({"a": column}), sink, compression="zstd", store_schema=False)
    return sink.getvalue()


def test_a_small_file_that_unpacks_to_gigabytes_is_refused():
    repeated = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 500_000])
    for column in (repeated, pa.ListArray.from_arrays([0, 100_000], repeated)):
        with pytest.raises(MalformedError, match="unpacks to"):
            read_parquet(parquet(column))
    with pytest.raises(MalformedError, match="rows; the limit"):
        read_parquet(parquet(pa.nulls(20_000_001, pa.bool_())))
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a", bytes(65 << 20))
    with pytest.raises(MalformedError, match="unpacks to"):
        unpack(sink.getvalue())


@pytest.mark.parametrize("depth", [40, 900, 100_000])
def test_deep_json_is_a_finding(recorded, tmp_path, depth):
    root = shutil.copytree(recorded, tmp_path / "results")
    (root / "record.json").write_text('{"a":' * depth + "1" + "}" * depth)
    assert_caught(root, "schemas", "record.json")


def test_a_huge_file_is_not_read(recorded, tmp_path):
    root = shutil.copytree(recorded, tmp_path / "results")
    with (root / "measurements.parquet").open("ab") as file:
        file.truncate((1 << 30) + 1)
    assert_finding(jspace.verify(root), "integrity", "measurements.parquet", "the limit is")


@pytest.mark.parametrize(
    "change",
    [
        {"derangement": {"window": 2}, "training": {"batch_size": 65_536}},
        {"panels": plans.panels(65_536)},
        {"seeds": list(range(1_000)), "derangement": {"window": 1 << 17}},
        {"model": {"layers": 128, "width": 8_192}},
    ],
)
def test_a_plan_that_asks_too_much_of_the_verifier(tiny_run, tmp_path, change):
    root = shutil.copytree(tiny_run, tmp_path / "results")
    reseal(root, lambda seal: seal.update(plan=plans.changed(seal["plan"], **change)))
    assert_caught(root, "seal", "prereg/seal.json", "and the limit is")
