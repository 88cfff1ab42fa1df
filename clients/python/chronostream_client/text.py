"""Bytes into text, for every file that people write, and text onto a terminal."""

import webencodings


def decode_text(data: bytes, errors: str = "replace") -> str:
    """As a browser does: UTF-8, or the UTF-16 that a byte-order mark announces."""
    return str(webencodings.decode(data, "utf-8", errors)[0])


def printable(text: str) -> str:
    """For a terminal. Any device may name a thing, and an escape in a name must stay text."""
    return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)
