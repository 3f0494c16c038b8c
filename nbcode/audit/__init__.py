"""Audit a data file, report the result, and score new files with the recommended model.

`nbcode audit` is `audit` followed by `as_text`, `as_json` or `as_html`. The imports are lazy, so
that the command line can parse its arguments before NumPy is loaded.
"""

lazy from nbcode.audit.bundle import save_audit
lazy from nbcode.audit.evaluation import Audit, audit
lazy from nbcode.audit.io import read_table
lazy from nbcode.audit.limits import Refusal
lazy from nbcode.audit.report import as_html, as_json, as_text
lazy from nbcode.audit.scoring import score

__all__ = [
    "Audit",
    "Refusal",
    "as_html",
    "as_json",
    "as_text",
    "audit",
    "read_table",
    "save_audit",
    "score",
]
