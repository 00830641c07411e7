"""Read text files as people really save them."""

from __future__ import annotations

import codecs
from pathlib import Path

from airflow_lineage_migrate.errors import UsageError

MAX_FILE_BYTES = 16 * 1024 * 1024

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """The file's text with LF line ends, or a UsageError that says why it cannot be read."""
    try:
        if path.exists() and not path.is_file():
            raise UsageError(f"{path} is not a regular file. Name a text file.")
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error
    if len(data) > max_bytes:
        raise UsageError(f"{path} is larger than the limit of {max_bytes:,} bytes. Split it.")
    text = _decode(data)
    if text is None or "\0" in text:
        raise UsageError(f"{path} is binary, or in an unknown encoding. Save it as UTF-8.")
    return text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes) -> str | None:
    for encoding in _likely_encodings(data):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    return None


def _likely_encodings(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    # Without a mark, UTF-16 shows as a zero beside most ASCII letters, always on the same side.
    head = data[:4096]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 50:
        return ("utf-16-le" if odd > even else "utf-16-be",)
    return ("utf-8", "cp1252")
