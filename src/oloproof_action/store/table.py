"""The store's one table, in today's format."""

import zlib

from oloproof_action.store.shelves import Shelf

FORMAT = 3

# `joining` is 0 for a store's own entries, and counts up with each time that main's were added.
CREATE_TABLE = """CREATE TABLE entries (
    shelf TEXT, key TEXT, created_at REAL, expires_at REAL, final INTEGER, content BLOB, checksum INTEGER,
    joining INTEGER DEFAULT 0, UNIQUE (shelf, key))"""
COLUMNS = "shelf, key, created_at, expires_at, final, content, checksum"

DAMAGED = "Something in the store was damaged. It was dropped, and what this run needed of it was made again."

TableRow = tuple[Shelf, str, float, float, bool, bytes, int]


def new_row(
    shelf: Shelf, key: str, content: bytes, created_at: float, expires_at: float, final: bool = False
) -> TableRow:
    return shelf, key, created_at, expires_at, final, content, checksum(content, shelf, key)


def checksum(content: bytes | None, *keys: object) -> int:
    """Return a number that changes if a byte of an entry's content or of its keys does."""
    return zlib.crc32(content or b"", zlib.crc32(repr(keys).encode()))
