"""Text formatting for error messages and reports."""

import functools
import textwrap
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

lazy import jinja2

MAX_QUOTED_LENGTH = 60
MAX_EXAMPLES = 5


def format_list(items: Iterable[object], joint: str = "and", most: int = 8) -> str:
    """Join `items` with commas and `joint`, replacing those after the first `most` by a count.

    >>> format_list("abc"), format_list(range(9), most=2)
    ('a, b and c', '0, 1 and 7 more')
    """
    texts = list(map(str, items))
    if len(texts) > most:
        texts[most:] = [f"{len(texts) - most:,} more"]
    return f" {joint} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def quote_text(items: Iterable[str], joint: str = "and", most: int = 8) -> str:
    """Quote and truncate each of `items`, and join them as `format_list` does."""
    limit = MAX_QUOTED_LENGTH
    truncated = (item if len(item) <= limit else item[: limit - 1] + "…" for item in items)
    return format_list(map(repr, truncated), joint, most)


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun` in the singular or plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def escape_unprintable(text: str) -> str:
    """Escape the control characters in `text`, so that it is safe to print on a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def wrap_text(text: str, width: int, indent: str = "") -> str:
    """Wrap `text` as one paragraph of `width` columns, with `indent` before continuation lines."""
    line = " ".join(map(str.strip, text.strip().split("\n")))
    return textwrap.fill(line, width, subsequent_indent=indent, break_on_hyphens=False)


def render_template(name: str, /, **context: object) -> str:
    """Render a Jinja template.

    Parameters
    ----------
    name : str
        Path of the template relative to `nbcode/audit`. Output is escaped for HTML if it ends
        in ".html" or ".html.jinja".
    **context
        Template variables. This module's formatting functions are available as filters.

    Returns
    -------
    str
    """
    return _get_environment().get_template(name).render(context)


@functools.cache
def _get_environment() -> jinja2.Environment:
    """Return the Jinja environment, in which an undefined variable is an error."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=jinja2.select_autoescape(["html", "html.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for function in format_list, quote_text, format_count, escape_unprintable, wrap_text:
        environment.filters[function.__name__] = function
    return environment


@dataclass
class Occurrences:
    """A count of rows or cells, with the first few of their lines and of their distinct texts."""

    count: int = 0
    lines: list[int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def add(self, lines: Collection[int], texts: Iterable[str] = ()) -> None:
        """Count one occurrence on each of `lines`."""
        self.count += len(lines)
        self.lines += map(int, islice(lines, MAX_EXAMPLES - len(self.lines)))
        self.texts = list(dict.fromkeys([*self.texts, *islice(texts, MAX_EXAMPLES)]))[:MAX_EXAMPLES]

    def describe(self, noun: str = "row") -> str:
        """Return the count and the first lines.

        >>> Occurrences(9, [2, 7]).describe()
        '9 rows (lines 2, 7 and 7 more)'
        """
        remainder = self.count - len(self.lines)
        lines = format_list([*self.lines, f"{remainder:,} more"] if remainder else self.lines)
        return f"{format_count(self.count, noun)} (line{'s' * (self.count > 1)} {lines})"
