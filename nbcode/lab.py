"""The check that each exercise of the book's labs runs on a student's function."""

from collections.abc import Iterator
from contextlib import contextmanager


class CheckError(Exception):
    """A function of a lab is not implemented, or fails an assertion."""

    def _render_traceback_(self) -> list[str]:
        """Return the lines that Jupyter shows in place of a traceback."""
        return [str(self)]


@contextmanager
def check(name: str) -> Iterator[None]:
    """Print that the assertions in the block hold, or stop the notebook with a one-line hint.

    Parameters
    ----------
    name : str
        The name of the function under test.

    Raises
    ------
    CheckError
        If the block raises `AssertionError` or `NotImplementedError`. Any other exception
        propagates with its traceback.

    Examples
    --------
    >>> with check("double"):
    ...     assert 2 * 3 == 6, "twice 3 should be 6"
    double is right.
    """
    try:
        yield
    except NotImplementedError as error:
        hint = f"Fill in {str(error) or name} above, run its cell, then run this one again."
        raise CheckError(f"Not written yet. {hint}") from None
    except AssertionError as error:
        raise CheckError(f"{name} is not right yet: {error}") from None
    print(f"{name} is right.")
