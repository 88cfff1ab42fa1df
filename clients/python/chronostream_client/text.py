"""Bytes into text, for every file that people write."""

import webencodings


def decode_text(data: bytes, errors: str = "replace") -> str:
    """As a browser does: UTF-8, or the UTF-16 that a byte-order mark announces."""
    return str(webencodings.decode(data, "utf-8", errors)[0])
