"""Every solved lab passes its checks, and every check fails when one solution is taken away."""

import ast
import re
from itertools import pairwise
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from nbcode.lab import CheckError, check
from tools import labs

ROOT = Path(__file__).resolve().parent.parent
GUIDE = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
(EXAMPLE,) = re.findall(r"^```python\n(# %%.*?)^```$", GUIDE, re.MULTILINE | re.DOTALL)
LABS = {lab.stem: lab.read_text(encoding="utf-8") for lab in sorted(ROOT.glob("labs/*.py"))}
CHECK = re.compile(r"^with check\(", re.MULTILINE)


def outcome(names, *cells):
    try:
        for cell in cells:
            exec(cell, names)
    except Exception as error:
        return error


def work_through(text):
    """Run a lab as a student would: each check first with a solution missing, then with all."""
    code = [cell.source for cell in labs.parse(text) if cell.kind == "code"]
    assert any(map(labs.SOLUTION.search, code)), "nothing to fill in"
    names = {"__name__": "__main__"}
    for cell, following in pairwise(["", *code, ""]):
        assert "###" not in labs.blank(cell) + labs.solved(cell), f"a stray marker in\n{cell}"
        solutions = list(labs.SOLUTION.finditer(cell))
        assert bool(solutions) == bool(CHECK.search(following)), f"no pair:\n{cell}\n{following}"
        for solution in solutions:
            before, after = cell[: solution.start()], cell[solution.end() :]
            unwritten = outcome(names, before + labs.gap(solution) + after, following)
            assert isinstance(unwritten, CheckError), (
                f"unfilled, gives {unwritten!r}:\n{solution[0]}"
            )
            empty = outcome(names, f"{before}{solution['indent']}pass\n{after}", following)
            assert empty, f"the check passes without\n{solution[0]}"
        exec(labs.solved(cell), names)


@pytest.mark.parametrize("text", [EXAMPLE, *LABS.values()], ids=["example", *LABS])
def test_a_lab_passes_when_solved_and_fails_for_each_gap(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    plt.switch_backend("agg")
    work_through(text)
    assertions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Assert)]
    assert [ast.unparse(node) for node in assertions if not node.msg] == [], "these give no hint"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("odds(0.75) == 3", "True", "unfilled, gives None"),
        ("odds(0.75) == 3", "odds(0.75) != 4", "the check passes without"),
        ('with check("odds"):', "if True:", "no pair"),
        ("### END SOLUTION", "### END SOLUTION\n    ### END", "a stray marker"),
    ],
)
def test_a_faulty_lab_is_caught(old, new, complaint):
    with pytest.raises(AssertionError, match=complaint):
        work_through(EXAMPLE.replace(old, new))


def test_the_blank_lab_gives_nothing_away():
    assert "1 - p" in labs.solved(EXAMPLE) and "1 - p" not in labs.blank(EXAMPLE)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (NotImplementedError("odds"), "Not written yet. Fill in odds above"),
        (AssertionError("try 3 to 1"), "odds is not right yet: try 3 to 1"),
    ],
)
def test_a_notebook_shows_a_failed_check_as_one_plain_line(error, words):
    with pytest.raises(CheckError) as caught, check("odds"):
        raise error
    (line,) = caught.value._render_traceback_()
    assert line.startswith(words)


def test_each_lab_is_offered_by_its_chapter():
    chapters = {c.stem: c.read_text(encoding="utf-8") for c in ROOT.glob("chapters/*.qmd")}
    assert {stem for stem, text in chapters.items() if "\n::: lab\n" in text} == set(LABS)
