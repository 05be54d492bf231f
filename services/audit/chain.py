"""The hash chain over a workspace's entries, and the signed statements about it. Nothing here needs a database."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import orjson
from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwk import OKPKey

_ALGORITHM = "Ed25519"
CHECKPOINT, EXPORT = "tradehall-audit-checkpoint", "tradehall-audit-export"
FORMAT = "tradehall-audit/1"
DETAIL_PARTS = ("arguments", "result", "effects", "undo")


def canonical(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def digest_of(salt: bytes, *parts: bytes) -> bytes:
    # JSON holds no raw NUL, so the parts cannot be shifted into each other.
    return hashlib.sha256(salt + b"\0".join(parts)).digest()


def first_hash(workspace_id: object) -> bytes:
    return hashlib.sha256(str(workspace_id).encode()).digest()


def next_hash(previous: bytes, entry: Mapping[str, Any]) -> bytes:
    return hashlib.sha256(previous + canonical(entry)).digest()


def sealed_form(seq: int, row: Any) -> dict[str, Any]:
    """An entry as the chain holds it. This is part of the export format: a change would break every chain."""
    return {
        "seq": seq,
        "call_id": str(row["id"]),
        "at": row["at"].isoformat(timespec="microseconds"),
        "person_id": str(row["person_id"]),
        "channel": row["channel"],
        "connection_id": row["connection_id"] and str(row["connection_id"]),
        "via_app": row["via_app"],
        "parent_call_id": row["parent_id"] and str(row["parent_id"]),
        "tool": row["tool"],
        "app": row["app"],
        "outcome": row["outcome"],
        "replayed": row["replayed"],
        "duration_us": round(row["duration_ms"] * 1000),
        "millicredits": row["millicredits"],
        "digest": row["digest"].hex(),
    }


def sign(key: OKPKey, kind: str, claims: Mapping[str, Any]) -> str:
    header = {"alg": _ALGORITHM, "typ": kind, "kid": key.thumbprint()}
    return jws.serialize_compact(header, canonical(claims), key, [_ALGORITHM])


def read_signed(keys: Sequence[OKPKey], kind: str, signed: str) -> dict[str, Any] | None:
    """None unless one of these keys signed it, as this kind of statement."""
    for key in keys:
        try:
            statement = jws.deserialize_compact(signed.strip(), key, [_ALGORITHM])
        except (JoseError, ValueError):
            continue
        claims: dict[str, Any] = orjson.loads(statement.payload)
        return claims if statement.headers().get("typ") == kind else None
    return None


def published(keys: Sequence[OKPKey]) -> dict[str, Any]:
    """The first key as a public JWK, with any others as its `retired_keys`."""
    current, *retired = ({**key.as_dict(private=False), "kid": key.thumbprint()} for key in keys)
    return {**current, "retired_keys": retired} if retired else current


def keys_in(jwk: Any) -> list[OKPKey]:
    """The reverse of `published`."""
    return [OKPKey.import_key(jwk), *map(OKPKey.import_key, jwk.get("retired_keys", ()))]
