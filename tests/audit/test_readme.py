"""The README's examples for a user's table, run verbatim."""

import re
import shlex
from pathlib import Path

import pandas as pd
from matplotlib import pyplot as plt

import nbcode
from nbcode.audit import cli

README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
SECTION = README.split("## Use it on your own table")[1].split("\n## ")[0]
CODE = dict(re.findall(r"```(\w+)\n(.*?)```", SECTION, re.DOTALL))


def test_shell_example_audits_and_scores_a_file(table, save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(table[:50], "sales.csv")
    save(table[50:].drop(columns="sold"), "june.csv")
    for line in CODE["bash"].splitlines():
        assert not cli.main(shlex.split(line)[1:])
    scored = pd.read_csv("scored.csv")
    assert scored.price.tolist() == table.price[50:].tolist()
    assert {"label", "p_yes", "reason_1"} <= set(scored)
    assert Path("report.html").exists()


def test_python_example_gives_a_scorecard_and_plots_evidence(table):
    namespace = {"nbcode": nbcode, "y": table.pop("sold"), "X": table}
    exec(CODE["python"], namespace)
    title = plt.gca().get_title()
    plt.close()
    assert set(table) <= set(namespace["card"].column)
    assert f"yes: {namespace['model'].predict_proba(table)[0, 1]:.1%}" in title
