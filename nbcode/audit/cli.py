"""The `nbcode` command. Nothing heavy is imported until the arguments have been parsed."""

import argparse
import atexit
import gc
import io
import pkgutil
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

lazy from joblib.externals.loky import ProcessPoolExecutor

from nbcode.audit.limits import CHOICES, Refusal, check_destination, validate_encoding
from nbcode.audit.messages import escape_unprintable
lazy from nbcode.audit import as_html, as_json, as_text, audit, save_audit, score
lazy from nbcode.storage.file import write_atomically

FILE_HELP = "a CSV, TSV, xlsx or Parquet file"


class _ArgumentParser(argparse.ArgumentParser):
    """An argument parser that escapes control characters in its error messages."""

    def error(self, message: str) -> NoReturn:
        super().error(escape_unprintable(message))


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of the `audit` and `score` subcommands."""
    parser = _ArgumentParser("nbcode", description="Tools from the book Counted Twice.")
    commands = parser.add_subparsers(required=True, dest="command")

    summary = "Say whether naive Bayes suits a table, why, and what to use if it does not."
    command = commands.add_parser("audit", help=summary, description=summary)
    add = command.add_argument
    add("path", metavar="FILE", type=Path, help=FILE_HELP)
    add("--target", metavar="COLUMN", required=True,
        help="the class to predict: a name, a position such as 'column 3', or last")  # fmt: skip
    add("--json", action="store_true", help="print JSON, not the summary")
    add("--out", metavar="REPORT.html", type=Path, help="also write a web page")
    add("--save", metavar="MODEL.json", type=Path,
        help="also fit the recommended model to all rows, and store it for `score`")  # fmt: skip
    group = command.add_argument_group("columns")
    add = partial(group.add_argument, metavar="COLUMN", nargs="+", action="extend", default=[])
    add("--drop", help="leave these out")
    add("--numeric", help="read these as numbers, and any word in them as missing")
    add("--categorical", help="read these as categories")
    add = command.add_argument_group("folds").add_argument
    add("--group", metavar="COLUMN", help="keep rows that share this value in one fold")
    add("--time", metavar="COLUMN", help="predict later rows from earlier ones")
    add("--repeats", metavar="N", type=partial(_parse_integer, 1, 100), default=1,
        help="repeat cross-validation N times, for narrower intervals (default: 1)")  # fmt: skip
    add("--max-rows", metavar="N", type=partial(_parse_integer, 100, 10**9),
        help="compare models on a sample of N rows (default: 2,000 to 50,000)")  # fmt: skip
    add = command.add_argument_group("reading").add_argument
    _add_reading_options(add)
    add("--not-missing", metavar="TEXT", action="append", default=[],
        help="is a category or a class, as NA can be")  # fmt: skip

    summary = "Copy a file, with a saved model's label and probabilities added to every row."
    command = commands.add_parser("score", help=summary, description=summary)
    add = command.add_argument
    add("model", metavar="MODEL.json", type=Path, help="from `audit --save` or `nbcode.save`")
    add("path", metavar="FILE", type=Path, help=FILE_HELP)
    add("--out", metavar="SCORED.csv", type=Path, required=True, help="the file to write")
    add("--explain", action="store_true", help="add each row's three largest pieces of evidence")
    add("--prefix", metavar="TEXT", default="", help="start the new columns' names with this")
    add("--target", metavar="COLUMN", help="the true class, if it has a new name")
    add = command.add_argument_group("reading, where the stored rules do not suit").add_argument
    add("--lenient", action="store_true", help="read an unreadable cell as missing, and say so")
    _add_reading_options(add)
    return parser


def _add_reading_options(add: Callable[..., object]) -> None:
    """Add the options that both subcommands have, by calling `add`."""
    add("--missing", metavar="TEXT", action="append", default=[], help="also means a missing value")
    add("--decimal", choices=CHOICES["decimal"], metavar="MARK", help="the decimal mark, . or ,")
    add("--dates", choices=CHOICES["dates"], help="how to read 01/02/2024")
    add("--encoding", metavar="NAME", type=_parse_encoding, help="such as cp1251 or shift-jis")
    add("--header", choices=CHOICES["header"], help="whether a row names the columns, if misjudged")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")


def _parse_integer(minimum: int, maximum: int, text: str) -> int:
    """Parse an integer argument from `minimum` to `maximum` inclusive."""
    with suppress(ValueError):
        if minimum <= int(text) <= maximum:
            return int(text)
    raise argparse.ArgumentTypeError(f"must be an integer from {minimum:,} to {maximum:,}")


def _parse_encoding(name: str) -> str:
    """Parse the name of a text encoding."""
    try:
        return validate_encoding(name)
    except Refusal as refusal:
        raise argparse.ArgumentTypeError(refusal) from None


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. It must be called from the main thread.

    Parameters
    ----------
    arguments : sequence of str, optional
        By default, `sys.argv[1:]`.

    Returns
    -------
    int
        The exit status: 0 for success, 1 for a refusal or an I/O error, and 130 for an interrupt.

    Raises
    ------
    SystemExit
        With status 2 for an invalid argument, and 143 on SIGTERM.
    """
    options = vars(build_parser().parse_args(arguments))
    command = options.pop("command")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # skips the final collections, which take a tenth of a small audit
    # An exception unwinds the stack, which stops the worker and removes temporary files.
    previous_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        if command == "audit":
            _run_audit(**options)
        else:
            _print_result(str(score(**options, progress=True)))
    except (Refusal, OSError) as error:
        message = str(error)
        if isinstance(error, OSError):  # a failed read or write of an open file has no filename
            default_path = options["path" if command == "audit" else "out"]
            message = f"{error.strerror}: {error.filename or default_path}."
        print(f"nbcode {command}: {escape_unprintable(message)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return 0


def _run_audit(json: bool, out: Path | None, save: Path | None, **options: Any) -> None:
    """Audit a file, write the report to `out` and the model to `save`, and print the result."""
    protected_paths = {"input": options["path"]}
    for role, path in ("report", out), ("model", save):
        if path:
            check_destination(path, role, protected_paths)
            protected_paths[role] = path
    worker = ProcessPoolExecutor(1)
    try:
        # Started now, the worker imports the package at the same time as this process does.
        worker.submit(pkgutil.resolve_name, "nbcode.audit:audit")
        result = audit(**options, progress=True, two_cores=worker)
    finally:
        worker.shutdown(kill_workers=True)
    model_path = save or "model.json"
    try:
        if save:
            with _set_error_filename(save):
                save_audit(result, save)
        if out:
            page = as_html(result, model_path=model_path)
            with _set_error_filename(out), write_atomically(out, keep_hard_links=True) as draft:
                draft.write_text(page, encoding="utf-8", errors="replace")
    finally:  # the result is printed even if a file cannot be written
        _print_result(as_json(result) if json else as_text(result, model_path=model_path))
    notes = [f"The report is in {out}."] if out else []
    if save:
        fitted_count, row_count = len(result.fitted_rows), len(result.reading.y)
        sample = f"as many as it can take, a random {fitted_count:,} of"
        share = sample if fitted_count < row_count else "all"
        notes.append(f"The model, fitted to {share} {row_count:,} rows, is in {save}.")
    if notes:
        print("", *map(escape_unprintable, notes), sep="\n", file=sys.stderr)


def _print_result(text: str) -> None:
    """Print to standard output. A closed pipe, as under `| head`, is not an error."""
    with suppress(BrokenPipeError), _set_error_filename("standard output"):
        try:
            print(text, flush=True)
        except OSError:
            sys.stdout.close()  # otherwise Python would retry the write at exit
            raise


@contextmanager
def _set_error_filename(destination: str | Path) -> Iterator[None]:
    """Make an `OSError` in the block name `destination`, not a temporary file or no file."""
    try:
        yield
    except OSError as error:
        error.filename = destination
        raise
