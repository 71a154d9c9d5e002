"""Users' names stay text."""

import re

_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Text without the characters that steer a terminal, reorder a line or are illegal in XML."""
    return _UNPRINTABLE.sub("\ufffd", text)


def one_line(text: object) -> str:
    """A cell or a sentence, in which a name cannot start a line of its own."""
    return printable(" ".join(str(text).split()))
