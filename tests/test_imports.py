"""Imports run one way: from the chapters, through support and the audit, down to the tally."""

import ast
import graphlib
import re
import subprocess
import sys
from collections import defaultdict

import pytest

from chapters.support.imports import ROOT, file_of, module_of, stated
from tools import cells

LAYERS = {"__main__": 5, "audit": 4, "naive_bayes": 2, "tally": 1, "scores": 0}
PUBLIC, PRIVATE = 3, 0
OF_THE_BOOK = {"chapters", "tools", "quarto", "IPython", "filelock"}


def imported(source):
    for module, name, _ in stated(ast.parse(source)):
        yield f"{module}.{name}" if name and file_of(f"{module}.{name}") else module


def imports_in(folder):
    files = sorted((ROOT / folder).rglob("*.py"))
    return [(module_of(file), each) for file in files for each in imported(file.read_bytes())]


def top(module):
    return module.partition(".")[0]


def between_parts():
    """Which part of nbcode imports which. A part is a module or a folder at its top."""
    for module, other in imports_in("nbcode"):
        if top(other) == "nbcode" and "nbcode" not in (module, other):
            yield module.split(".")[1], other.split(".")[1]


def layer(part):
    return LAYERS.get(part, PRIVATE if part.startswith("_") else PUBLIC)


@pytest.mark.parametrize(
    ("folder", "banned"),
    [("nbcode", OF_THE_BOOK), ("chapters/support", {"tools"}), ("labs", OF_THE_BOOK)],
)
def test_a_folder_imports_nothing_from_above_it(folder, banned):
    assert [pair for pair in imports_in(folder) if top(pair[1]) in banned] == []


@pytest.mark.parametrize("directory", ["nbcode", "chapters/support", "tools", "labs"])
def test_no_private_name_is_imported_from_another_library(directory):
    imported_names = [
        f"{module}.{name or ''}"
        for file in sorted((ROOT / directory).rglob("*.py"))
        for module, name, _ in stated(ast.parse(file.read_bytes()))
        if top(module) not in ("nbcode", "chapters", "tools")
    ]
    assert imported_names
    assert [name for name in imported_names if re.search(r"(^|\.)_(?!_)", name)] == []


def test_no_part_of_nbcode_imports_a_higher_layer():
    pairs = set(between_parts())
    assert ("naive_bayes", "tally") in pairs
    assert sorted((part, other) for part, other in pairs if layer(other) > layer(part)) == []


def test_the_parts_of_nbcode_form_no_cycle():
    graph = defaultdict(set)
    for part, other in between_parts():
        graph[part] |= {other} - {part}
    graphlib.TopologicalSorter(graph).prepare()  # raises, naming the cycle


def test_only_the_audit_takes_names_from_the_top_of_nbcode():
    # The top imports the models, so that route would hide a part's real imports from these tests.
    takers = {module.split(".")[1] for module, other in imports_in("nbcode") if other == "nbcode"}
    assert takers <= {"audit", "__main__"}


def test_a_visible_cell_imports_only_what_a_reader_has():
    faults = [
        (piece.options.get("label"), module)
        for chapter in [ROOT / "index.qmd", *ROOT.glob("chapters/*.qmd")]
        for piece in cells.pieces(chapter.read_text(encoding="utf-8"), {})
        if not piece.inline and all(piece.options.get(key, True) for key in ("echo", "include"))
        for module in imported(piece.code)
        if top(module) in ("chapters", "tools")
    ]
    assert faults == []


@pytest.mark.parametrize("name", ["compare", "plots", "repairs", "scores", "structure", "tally"])
def test_a_documented_module_is_an_attribute_of_the_package(name):
    code = f"import nbcode; print(nbcode.{name}.__name__)"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    assert output.strip() == f"nbcode.{name}"
