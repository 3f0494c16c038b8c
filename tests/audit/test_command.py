"""The command, from an untidy input file to each output format."""

import base64
import dataclasses
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from nbcode import NaiveBayes
from nbcode.audit import Refusal, as_html, as_json, as_text, audit, cli, limits, save_audit

TAG, MATH = "<script>alert(1)</script>", r"$\nosuch{x$ 体重"
ROOT = Path(__file__).parents[2]
MODELS = ["base_rate", "naive_bayes", "recalibrated", "binned", "pruned", "logistic", "weighted"]


@pytest.fixture(scope="module")
def clean_table():
    rng = np.random.default_rng(1)
    y, size = np.arange(150) % 2, rng.normal(size=150)
    table = pd.DataFrame({TAG: size + y, MATH: size + y + rng.normal(size=150) / 5}).round(4)
    return table.assign(Sold=np.where(y, "<b>yes</b>", "$no$"))


@pytest.fixture(scope="module")
def result(clean_table, tmp_path_factory):
    path = tmp_path_factory.mktemp("it's here") / "sales <i>.csv"
    text = clean_table.assign(note="x").to_csv(sep=";", decimal=",", index_label="id")
    path.write_text("Sales\n\n" + text, encoding="utf-16")
    return audit(path, "sold", drop=["note"], repeats=1)


@pytest.fixture
def cached_audit(result, monkeypatch):
    """Make the command reuse `result`, for tests of its output handling."""
    monkeypatch.setattr(cli, "audit", lambda **options: result)


def parse_strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_json_scores_match_scikit_learn(result, clean_table):
    record = parse_strict_json(as_json(result))
    assert (record["rows"], record["classes"]) == (150, {"$no$": 75, "<b>yes</b>": 75})
    assert record["columns"] == {
        "id": "dropped",
        TAG: "numeric",
        MATH: "numeric",
        "note": "dropped",
    }
    assert record["log_loss"].keys() >= {"naive_bayes", "weighted", "logistic"}
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    X, y = clean_table[[TAG, MATH]], clean_table.Sold
    probabilities = cross_val_predict(NaiveBayes(), X, y, cv=folds, method="predict_proba")
    assert record["log_loss"]["naive_bayes"] == pytest.approx(log_loss(y, probabilities))


def test_two_cores_gives_identical_results(result):
    parallel_result = audit(result.reading.path, "sold", drop=["note"], two_cores=True)
    assert as_json(parallel_result) == as_json(result)


def test_infinite_loss_is_null_in_json_and_a_word_in_text(result):
    naive = result.runs["naive_bayes"]
    log_proba = naive.log_proba.copy()
    log_proba[0, 0] = -np.inf, 0
    runs = result.runs | {"naive_bayes": dataclasses.replace(naive, log_proba=log_proba)}
    modified_result = dataclasses.replace(result, runs=runs)
    assert parse_strict_json(as_json(modified_result))["log_loss"]["naive_bayes"] is None
    assert "infinite" in as_text(modified_result)


def get_settings(model):
    """Return the type and parameters of `model`, with non-scalar values replaced by their type."""
    return type(model), {
        name: value if isinstance(value, int | float | str) else type(value)
        for name, value in model.get_params().items()
    }


@pytest.mark.parametrize("model", MODELS)
def test_generated_code_reads_the_same_table_and_fits_the_same_model(result, model):
    chosen = dataclasses.replace(result, choice=result.choice._replace(model=model))
    printed, namespace = as_text(chosen, "Repairs"), {}
    exec(printed[printed.index("\nfrom ") :], namespace)
    X, y = result.reading.X, result.reading.y
    assert namespace["X"].equals(X) and namespace["y"].equals(y)
    assert get_settings(namespace["model"]) == get_settings(chosen.model)
    assert (namespace["model"].predict_proba(X) == chosen.fitted.predict_proba(X)).all()


def test_logistic_regression_pools_rare_categories_in_the_generated_code_too(save):
    shops = [f"s{index % 110}" for index in range(330)]
    result = audit(save(pd.DataFrame({"shop": shops, "y": np.arange(330) // 165})), "y")
    result = dataclasses.replace(result, choice=result.choice._replace(model="logistic"))
    exec(result.code, namespace := {})
    assert get_settings(namespace["model"]) == get_settings(result.model)
    assert namespace["model"][:-1].transform(namespace["X"]).shape == (330, 100)


def test_internal_error_is_not_reported_as_a_refusal(table, save, monkeypatch):
    monkeypatch.setattr(NaiveBayes, "fit", lambda *arguments, **options: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        cli.main(["audit", str(save(table)), "--target", "sold"])


def test_oversized_sample_is_refused_before_fitting(table, save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FITTED", 359)
    with pytest.raises(Refusal, match="360 sampled rows times columns times classes"):
        audit(save(table), "sold")


def test_html_is_self_contained_and_escapes_names(result):
    page = BeautifulSoup(as_html(result), "html.parser")
    assert not page.select("script, link, i:not(footer i), [href]")
    assert all(name in page.main.get_text() for name in (TAG, MATH, "<b>yes</b>", result.code))
    start = "data:image/svg+xml;base64,"
    _, heat_map = (base64.b64decode(image["src"].removeprefix(start)) for image in page("img"))
    assert {TAG, MATH} <= set(ElementTree.fromstring(heat_map).itertext())


def test_options_reach_the_audit_and_sampling_is_reported(save, capsys):
    rng = np.random.default_rng(0)
    y = np.arange(600) % 3
    table = pd.DataFrame({"x": rng.normal(2 * y), "day": np.arange(600) // 9, "kind": y})
    flags = ["--target", "kind", "--time", "day", "--max-rows", "150"]
    assert cli.main(["audit", str(save(table)), *flags]) == 0
    output = " ".join(capsys.readouterr().out.split())
    assert "each later than the rows it learns from" in output
    assert "a random sample of 150 of the 600 rows" in output
    assert "ranking" in output and not re.search("ranking[a-z ]*: Too little", output)


def test_refusal_prints_one_line_and_writes_no_report(table, save, capsys):
    path = save(table)
    out = path.with_suffix(".html")
    assert cli.main(["audit", str(path), "--target", "sould", "--out", str(out)]) == 1
    assert capsys.readouterr() == (
        "",
        "nbcode audit: No column is named 'sould'; did you mean 'sold'?\n",
    )
    assert cli.main(["audit", str(out), "--target", "sold"]) == 1
    assert "No such file" in capsys.readouterr().err
    assert list(path.parent.iterdir()) == [path]


def test_input_is_not_overwritten_through_any_path(table, save, cached_audit):
    path = save(table)
    before = path.read_bytes()
    (link := path.with_suffix(".html")).hardlink_to(path)
    for out in path, link:
        assert cli.main(["audit", str(path), "--target", "sold", "--out", str(out)]) == 1
    assert path.read_bytes() == before


def test_failed_write_preserves_the_existing_report(table, save, cached_audit, monkeypatch):
    path, out = save(table), save("old", "report.html")
    monkeypatch.setattr(cli, "as_html", lambda result, **options: "new")
    arguments = ["audit", str(path), "--target", "sold", "--json", "--out", str(out)]

    def write_partially(file, text, **options):
        file.write_bytes(b"n")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", write_partially)
        assert cli.main(arguments) == 1
    assert (out.read_text(), set(path.parent.iterdir())) == ("old", {path, out})
    assert cli.main(arguments) == 0
    assert out.read_text() == "new"


def write_report(path, out):
    return cli.main(["audit", str(path), "--target", "sold", "--out", str(out)])


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_replaced_report_keeps_its_mode_and_links(table, save, cached_audit, monkeypatch, link):
    monkeypatch.setattr(cli, "as_html", lambda result, **options: "new")
    real = save("old", "real.html")
    real.chmod(0o600)
    link(out := real.with_name("report.html"), real)
    assert write_report(save(table), out) == 0
    assert out.samefile(real) and real.read_text() == "new"
    assert real.stat().st_mode & 0o777 == 0o600


def test_unwritable_directory_is_refused_before_the_audit(table, save, monkeypatch, capsys):
    def raise_permission_error(*arguments, **options):  # a mode would not stop the superuser
        raise PermissionError(13, "Permission denied")

    path = save(table)
    monkeypatch.setattr(cli, "audit", pytest.fail)
    monkeypatch.setattr(tempfile, "mkdtemp", raise_permission_error)
    assert write_report(path, path.with_suffix(".html")) == 1
    assert "cannot be written" in capsys.readouterr().err


@pytest.mark.parametrize("suffix", [".csv", ".xls"])
def test_control_characters_in_a_file_name_are_escaped(tmp_path, capsys, suffix):
    assert cli.main(["audit", str(tmp_path / f"a\x1b[2J\nb{suffix}"), "--target", "y"]) == 1
    output = capsys.readouterr().err
    assert r"a\x1b[2J\nb" in output and output[:-1].isprintable()


def test_summary_reports_the_effective_feature_count(table, save):
    size = table["Größe"]
    result = audit(save(table[["sold"]].assign(a=size, b=2 * size, c=size + 1)), "sold")
    summary = " ".join(as_text(result, "In short").split())
    assert "3 columns, worth 1.0 independent witnesses (95% interval " in summary
    assert "their evidence is counted 3.0 times (3.0 to 3.0)." in summary
    assert json.loads(as_json(result))["witnesses"]["overcount"]["estimate"] == pytest.approx(3)


@pytest.mark.parametrize("filled_rows", [[], [7], [57, 58, 59]])
def test_a_nearly_empty_feature_adds_no_witness(table, save, filled_rows):
    sparse = table["Größe"].where(table.index.isin(filled_rows))
    result = audit(save(table[["sold", "Größe"]].assign(sparse=sparse)), "sold")
    assert result.witnesses.effective.estimate == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("option", "value"), [("max_rows", -5), ("max_rows", 0), ("repeats", 0)])
def test_count_below_one_is_refused_before_the_file_is_opened(tmp_path, option, value):
    with pytest.raises(Refusal, match=f"{option} must be at least 1, not {value}"):
        audit(tmp_path / "absent.csv", "sold", **{option: value})


def test_unknown_section_is_an_error(result):
    with pytest.raises(ValueError, match="section must be .* got 'Summary'"):
        as_text(result, "Summary")


def test_next_step_names_the_saved_model(table, save, cached_audit, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    options = ["--target", "sold", "--save", "my loans.json", "--out", "report.html"]
    assert cli.main(["audit", str(save(table)), *options]) == 0
    page = BeautifulSoup(Path("report.html").read_text(encoding="utf-8"), "html.parser")
    for text in " ".join(capsys.readouterr().out.split()), page.get_text():
        assert "nbcode score 'my loans.json' NEW.csv" in text and "model.json" not in text


def test_failed_write_of_the_model_names_the_model(table, save, cached_audit, monkeypatch, capsys):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path = save(table)
    model, report = path.with_suffix(".json"), path.with_suffix(".html")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    options = ["--target", "sold", "--save", str(model), "--out", str(report)]
    assert cli.main(["audit", str(path), *options]) == 1
    output, errors = capsys.readouterr()
    assert errors == f"nbcode audit: No space left on device: {model}.\n"
    assert "In short" in output and list(path.parent.iterdir()) == [path]


def start_python(*arguments, **options):
    """Start a Python process that can import this checkout."""
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        text=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
    )


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


@pytest.fixture
def score_arguments(result, tmp_path):
    """The arguments that score the audited file, without --out."""
    save_audit(result, model := tmp_path / "model.json")
    return "-m", "nbcode", "score", model, result.reading.path


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_failed_write_of_standard_output_names_it(score_arguments, tmp_path):
    with open("/dev/full", "w") as full_device:
        process = start_python(*score_arguments, "--out", tmp_path / "out.csv", stdout=full_device)
        _, errors = process.communicate()
    assert errors == "nbcode score: No space left on device: standard output.\n"
    assert process.returncode == 1 and (tmp_path / "out.csv").exists()


def test_closed_pipe_is_not_an_error(score_arguments, tmp_path):
    with start_python(*score_arguments, "--out", tmp_path / "out.csv") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


def test_sigterm_during_audit_leaves_no_process(save, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(5_000, 30))).add_prefix("x")
    path = save(table.assign(y=np.arange(5_000) % 5))
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    process = start_python("-m", "nbcode", "audit", path, "--target", "y")
    # The command and its worker each log this import when they are ready to start work.
    ready_lines = (line for line in process.stderr if line.endswith(" nbcode.audit.evaluation\n"))
    assert next(ready_lines) and next(ready_lines)
    process.terminate()
    # Every descendant inherits the pipes, so this returns only when all of them have exited.
    output, errors = process.communicate(timeout=30)
    assert (process.returncode, output) == (128 + signal.SIGTERM, "")
    assert "Traceback" not in errors and "Warning" not in errors


def test_sigterm_during_score_leaves_no_temporary_file(score_arguments, clean_table, tmp_path):
    *command, _ = score_arguments
    header, rows = clean_table.to_csv(index=False).split("\n", 1)
    (path := tmp_path / "new.csv").write_text(f"{header}\n{rows * 5_000}", encoding="utf-8")
    (output_directory := tmp_path / "output").mkdir()
    process = start_python(*command, path, "--explain", "--out", output_directory / "scored.csv")
    wait_until(lambda: any(output_directory.rglob("scored.csv")))
    process.terminate()
    assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 128 + signal.SIGTERM
    assert list(output_directory.iterdir()) == []


def test_two_cores_needs_no_main_guard(table, save):
    script = f"""from nbcode.audit import audit
print("started")
print(len(audit({str(save(table))!r}, "sold", two_cores=True).runs))
"""
    assert start_python(save(script, "script.py")).communicate() == ("started\n7\n", "")


def test_help_imports_no_numerical_library():
    output, import_log = start_python("-X", "importtime", "-m", "nbcode", "--help").communicate()
    modules = {line.rpartition("|")[2].strip() for line in import_log.splitlines()}
    assert "audit" in output and "nbcode.audit.cli" in modules
    assert not modules & {"numpy", "pandas", "sklearn", "joblib", "jinja2", "matplotlib"}
