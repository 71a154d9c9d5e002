"""The one error that users are meant to see."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names it, the cause and the remedy."""


def some(items: Iterable[object], most: int = 5) -> str:
    """The first few items, for a message: `a, b, c and 4 more`."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def first_line(error: BaseException | str) -> str:
    """The gist of a library's error, to quote in a message of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(". ")
