"""How the estimators encode features, labels and weights of every supported type."""

import datetime
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nbcode import NaiveBayes, WeightedNaiveBayes
from nbcode._preprocessing import parsers, schema
from nbcode._preprocessing.schema import encode_table, factorize_values

DAYS = pd.to_timedelta([0, 2, 3, 5, None, 4], unit="D")
DATES = pd.Timestamp("2020-01-01") + DAYS
y = [0, 0, 1, 1, 1]


def compute_last_evidence(values):
    """Return the evidence of the last value under a model fitted to the five before it."""
    X = pd.DataFrame({"x": values})
    return NaiveBayes().fit(X.iloc[:5], y).evidence(X).iloc[-1, 0]


@pytest.mark.parametrize(
    "values",
    [
        *(pd.array([0, 2, 3, 5, None, 4], dtype) for dtype in ("Int8", "UInt64", "Float32")),
        pd.Series([0, 2.0, np.int8(3), 5, None, 4], dtype=object),
        pd.Series([0, 2, 3, 5, pd.NA, 4], dtype=object),
        pd.Series([0, 2, 3, 5, pd.NaT, 4], dtype=object),
        pd.Series([*map(Decimal, "0235"), None, Decimal(4)]),
        pd.arrays.SparseArray([0, 2, 3, 5, np.nan, 4]),
        DAYS,
        DATES,
        DATES.tz_localize("Asia/Tokyo"),
        pd.Series([datetime.date(2020, 1, day) if day else None for day in (1, 3, 4, 6, 0, 5)]),
    ],
    ids=lambda values: str(values.dtype),
)
def test_numbers_and_times_of_any_type_are_gaussian(values):
    assert compute_last_evidence(values) == pytest.approx(4.5)


@pytest.mark.parametrize(
    "values",
    [
        *(pd.Series([*"aaab", None, "b"], dtype=dtype) for dtype in ("str", "string", object)),
        pd.Categorical([5, 5, 5, 9, None, 9], categories=[9, 7, 5]),
        pd.array([False, False, False, True, None, True]),
        pd.Series([False, False, False, True, None, True], dtype=object),
        pd.Series([3, 3, 3, "many", None, "many"]),
        pd.PeriodIndex(["2020"] * 3 + ["2021", None, "2021"], freq="Y"),
        pd.array([0, 0, 0, 1, None, 1], "Int64"),
    ],
    ids=lambda values: str(values.dtype),
)
def test_categories_of_any_type_are_counted(values):
    assert compute_last_evidence(values) == pytest.approx(np.log(2))


@pytest.mark.parametrize("categorical", [None, "all"])
def test_evidence_is_invariant_to_datetime_resolution(categorical):
    coarse, fine = (pd.DataFrame({"x": DATES.as_unit(unit)[:5]}) for unit in ("s", "ns"))
    model = NaiveBayes(categorical=categorical).fit(coarse, y)
    assert_allclose(model.evidence(fine), model.evidence(coarse))


def test_masked_value_is_missing():
    X = np.ma.masked_equal([[0], [2], [3], [5], [-999]], -999)
    assert NaiveBayes().fit(X, y).evidence([[4]]).iloc[0, 0] == pytest.approx(4.5)


def test_categorical_features_are_selected_by_name_index_or_mask():
    X = pd.DataFrame({"number": [1, 2], "flag": [0, 1], "word": ["a", "b"], "bool": [True, True]})
    assert list(encode_table(X).categorical) == [2]
    for selection in "number", ["number"], [0], [True, False, False, False]:
        assert list(encode_table(X, categorical=selection).categorical) == [0, 2]
    assert list(encode_table(X, categorical="all").categorical) == [0, 1, 2, 3]


def test_codes_agree_across_blocks():
    values = np.arange(150_000) // 500 % 200.0
    values[7] = np.nan
    codes, categories = factorize_values(values)
    assert len(categories) == 200
    assert_array_equal(np.array([*categories, np.nan])[codes], values)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "two columns named 'x'"),
        (pd.DataFrame({"x": [1j]}), "Column 'x' cannot be read"),
        (pd.DataFrame({"x": [["a", "list"]]}), "Column 'x' cannot be read"),
        (pd.DataFrame({"x": []}), "at least one row"),
    ],
)
def test_invalid_table_raises(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        NaiveBayes().fit(X, [0] * len(X))


def test_error_names_the_text_in_a_numeric_feature():
    model = NaiveBayes().fit(pd.DataFrame({"age": [20, 30]}), [0, 1])
    with pytest.raises(ValueError, match="Column 'age' cannot be read.*'old'"):
        model.predict(pd.DataFrame({"age": ["old"]}))


@pytest.mark.parametrize(
    "labels",
    [
        ["yes", "no"],
        np.array([b"yes", b"no"]),
        [True, False],
        [7.0, -1.0],
        np.array([1, 0], dtype=np.int8),
        pd.Series(["yes", "no"], index=[5, 9]),
        pd.Series([7, -1], dtype="Int64"),
        pd.Series(pd.Categorical(["b", "a"], categories=["b", "a"])),
        pd.Series(pd.cut([9, 2], [0, 5, 10, 20])),
        pd.Series(pd.to_datetime(["2021", "2020"])),
    ],
)
def test_labels_of_any_type_round_trip(labels):
    model = NaiveBayes().fit([[2.0], [9.0]], labels)
    assert list(model.predict([[2.0], [9.0]])) == list(labels)
    assert list(model.classes_) == list(labels)[::-1]


@pytest.mark.parametrize(
    ("labels", "weights", "message"),
    [
        (["a", np.nan], None, "missing .* row 1"),
        (["a", 1], None, "mix types"),
        ([0.5, 1.5], None, "continuous"),
        ([0], None, "2 rows but y has 1"),
        ([0, 1], [1, -1], "not negative"),
        ([0, 1], [0, 0], "no rows to learn from"),
    ],
)
def test_invalid_labels_or_weights_raise(labels, weights, message):
    with pytest.raises(ValueError, match=message):
        NaiveBayes().fit([[2.0], [9.0]], labels, weights)


def test_classes_exclude_unused_categories():
    X = np.arange(6.0)[:, None]
    for labels in ([1, 1, 1, 3, 3, 3], pd.Categorical([1, 1, 1, 3, 3, 3], categories=[3, 2, 1])):
        assert NaiveBayes().fit(X, labels).predict(X).tolist() == [1, 1, 1, 3, 3, 3]
        assert NaiveBayes().fit(X, labels).classes_.tolist() == [1, 3]


def test_partial_fit_merges_a_category_across_dtypes():
    model = NaiveBayes().partial_fit(pd.DataFrame({"rooms": ["1", "3+"]}), [0, 1])
    model.partial_fit(pd.DataFrame({"rooms": [1, 2]}), [0, 1])
    counts = model.tally_.to_frame().loc["rooms"]
    assert counts.T.to_dict("list") == {"1": [2, 0], 2: [0, 1], "3+": [0, 1]}


@pytest.mark.parametrize("model", [NaiveBayes, WeightedNaiveBayes])
def test_feature_that_was_empty_in_training_has_no_evidence(model):
    fitted = model().fit(pd.DataFrame({"x": range(5), "note": np.nan}), y)
    assert fitted.evidence(pd.DataFrame({"x": [1], "note": ["late"]})).note.tolist() == [0]


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", "int64[pyarrow]", object, "str"])
def test_integers_too_large_for_a_float_stay_distinct(dtype):
    values = [None if offset is None else 2**60 + offset for offset in (0, 2, 3, 5, None, 4)]
    X = pd.DataFrame({"x": pd.Series(values, dtype=object).astype(dtype)})
    model = NaiveBayes(numeric="all").fit(X.iloc[:5], y)
    assert model.evidence(X).iloc[-1, 0] == pytest.approx(4.5)


@pytest.mark.parametrize("labels", [y, list("aabbb"), pd.Categorical(list("aabbb"))])
@pytest.mark.parametrize(
    "X",
    [
        np.arange(10.0).reshape(5, 2),
        pd.DataFrame({"a": range(5), "b": 0.5, "c": pd.array([None, 2, 3, 5, 4], "Int64")}),
    ],
    ids=["array", "mixed dtypes"],
)
def test_numeric_data_is_encoded_without_the_parsers(X, labels):
    called_files, previous_profiler = set(), sys.getprofile()
    sys.setprofile(lambda frame, *_: called_files.add(frame.f_code.co_filename))
    try:
        NaiveBayes().fit(X, labels).predict_proba(X)
    finally:
        sys.setprofile(previous_profiler)
    assert schema.__file__ in called_files
    assert parsers.__file__ not in called_files
