"""Old files still open, and bad ones are refused.

The files in version-1/ were written by 0.3.0. Never write them again; add a new folder.
"""

import json
import os
import pickle
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nbcode import NaiveBayes, load, save
from nbcode.audit import Refusal, score
from nbcode.storage import ModelFileError, get_kind

VERSION_1 = Path(__file__).with_name("version-1")
EXPECTED = json.loads((VERSION_1 / "expected.json").read_text(encoding="utf-8"))
DELETED = object()
INVALID_VALUES = [
    DELETED,
    None,
    "x",
    -1,
    0,
    99,
    0.5,
    True,
    [],
    [[1]],
    ["x"],
    {},
    {"os": "system"},
    np.nan,
]


def read_record(name):
    return json.loads((VERSION_1 / f"{name}.json").read_text(encoding="utf-8"))


def score_rows(model, out):
    score(model, VERSION_1 / "rows.csv", out, explain=model.stem != "aode")
    return pd.read_csv(out).filter(regex="^p_").to_numpy()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_of_version_1_gives_the_probabilities_that_it_gave_then(name, tmp_path):
    actual = score_rows(VERSION_1 / f"{name}.json", tmp_path / "out.csv")
    assert actual == pytest.approx(np.array(EXPECTED[name]), abs=1e-11)


def test_every_kind_of_model_has_such_a_file_and_every_current_field_is_documented(tmp_path):
    models, fields = [load(VERSION_1 / f"{name}.json") for name in EXPECTED], set()
    assert len(set(map(get_kind, models))) == 10
    for name, model in zip(EXPECTED, models, strict=True):
        save(model, path := tmp_path / "model.json")
        record = json.loads(path.read_bytes()) | {"reading": read_record(name).get("reading")}
        fields |= {key for _, key in iterate_fields(record) if isinstance(key, str)}
    manual = (VERSION_1.parents[2] / "docs/model-file.md").read_text(encoding="utf-8")
    assert {field for field in fields if f"`{field}`" not in manual} == set()


def iterate_fields(node):
    """Every container in the JSON, with each of its keys; of a list, only the ends."""
    if isinstance(node, dict | list) and node:
        for key in node if isinstance(node, dict) else {0, len(node) - 1}:
            yield node, key
            yield from iterate_fields(node[key])


def damage_field(text, field_index, value):
    node, key = list(iterate_fields(record := json.loads(text)))[field_index]
    if value is DELETED:
        del node[key]
    else:
        node[key] = value
    return json.dumps(record)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", EXPECTED)
def test_an_invalid_field_is_refused_in_a_sentence_or_is_harmless(name, version, tmp_path):
    text, path = (VERSION_1 / f"{name}.json").read_text(encoding="utf-8"), tmp_path / f"{name}.json"
    if version == 2:
        save(load(VERSION_1 / f"{name}.json"), path)
        text = json.dumps(json.loads(text) | json.loads(path.read_bytes()))
    rng, field_count = random.Random(name), len(list(iterate_fields(json.loads(text))))
    refusal_count = 0
    for field_index in rng.sample(range(field_count), 8):
        path.write_text(damage_field(text, field_index, rng.choice(INVALID_VALUES)))
        try:
            assert score_rows(path, tmp_path / "out.csv").sum(axis=1) == pytest.approx(1)
        except Refusal as refusal:
            assert "\n" not in str(refusal)
            refusal_count += 1
    assert refusal_count > 2


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("recalibrated", "slope"),
        ("recalibrated", "reach"),
        ("naive_bayes", "alpha"),
        ("naive_bayes", "variance_smoothing"),
        ("logistic", "slope"),
        ("weighted", "intercept"),
    ],
)
def test_a_number_that_would_overflow_is_refused(name, field, tmp_path):
    record = read_record(name)
    node = next(node for node, key in iterate_fields(record) if key == field)
    node[field] = np.full_like(node[field], 1e308, dtype=float).tolist()
    (path := tmp_path / "model.json").write_text(json.dumps(record))
    with pytest.raises(ModelFileError, match="is damaged"):
        load(path)


WEIGHTED = (VERSION_1 / "weighted.json").read_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (WEIGHTED[:500], "is damaged: its JSON breaks off on line"),
        (WEIGHTED.replace(b'"version": 1', b'"version": 3'), "version 3 .* install a newer"),
        (
            WEIGHTED.replace(b'"evidence"', b'"other"'),
            r"damaged: .* missing required field `evidence` - at `\$.model.columns\[0\].term`",
        ),
        (WEIGHTED.replace(b'"weighted"', b'"os.system"'), r"Invalid value .* at `\$.model.kind`"),
        (pickle.dumps(NaiveBayes()), "is not a model that nbcode saved"),
        (b'{"learner": {}}', "is not a model"),
        (b"[" * 100_000, "is not a model"),
        (b"", "is not a model"),
    ],
    ids=range(8),
)
def test_a_damaged_newer_or_foreign_file_says_which_it_is(tmp_path, content, message):
    (path := tmp_path / "model.json").write_bytes(content)
    with pytest.raises(ModelFileError, match=message):
        load(path)


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def fail_fsync(descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "model.json").write_text("old")
    monkeypatch.setattr(os, "fsync", fail_fsync)
    with pytest.raises(OSError, match="No space"):
        save(load(VERSION_1 / "jury.json"), path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
