"""Identifiers and credentials' secret parts."""

import hashlib
import os
import re
import secrets
import time
from uuid import UUID

ID_PATTERN = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# The word boundary is checked backwards, since a pattern that begins with letters is found many times faster.
_SECRET = re.compile(rb"th(?<=\bth)[a-z]_[A-Za-z0-9_-]{43}")


def new_id() -> UUID:
    """A version 7 UUID with sub-millisecond time (RFC 9562, method 3), so ids sort by age."""
    milliseconds, rest = divmod(time.time_ns(), 1_000_000)
    fraction = rest * 4096 // 1_000_000
    return UUID(int=milliseconds << 80 | 7 << 76 | fraction << 64 | 2 << 62 | int.from_bytes(os.urandom(8)) >> 2)


def first_id_at(timestamp: float) -> UUID:
    """Sorts before every id made at or after this time, so a time range is a range of ids."""
    return UUID(int=max(0, int(timestamp * 1000)) << 80)


def new_secret(letter: str) -> str:
    """A credential such as `thp_...`. The fixed shape lets logs, the trail and secret scanners spot one."""
    return f"th{letter}_{secrets.token_urlsafe(32)}"


def hash_secret(secret: str) -> bytes:
    # 256 random bits need no slow hash.
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def hide_secrets(text: bytes) -> bytes:
    return _SECRET.sub(b"[secret]", text)
