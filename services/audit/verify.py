"""Checking an exported trail with nothing but the public keys."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from joserfc.jwk import OKPKey

from services.audit.chain import (
    CHECKPOINT,
    DETAIL_PARTS,
    EXPORT,
    FORMAT,
    canonical,
    digest_of,
    first_hash,
    next_hash,
    read_signed,
)


class Altered(Exception):
    """The message names the first thing that is wrong."""


@dataclass(slots=True)
class Verified:
    workspace_id: str
    hash: bytes
    entries: int = 0
    erased: int = 0
    # The id of the key that signed the export.
    key_id: str = ""


def verify_export(lines: Iterable[bytes], keys: Sequence[OKPKey], earlier_checkpoints: Iterable[str] = ()) -> Verified:
    records = _records(lines)
    _, header = next(records, (0, {}))
    if header.get("format") != FORMAT or "workspace_id" not in header:
        raise Altered(f"The first line is not the header of a {FORMAT} export.")
    chain = Verified(header["workspace_id"], first_hash(header["workspace_id"]))
    kept = [_checkpoint(keys, chain, signed, "The earlier checkpoint") for signed in earlier_checkpoints]
    whole = hashlib.sha256(canonical(header))
    for number, record in records:
        if "signature" in record:
            if next(records, None):
                raise Altered(f"Line {number} is the closing line, but more follows it.")
            _check_ending(keys, chain, record, whole.hexdigest(), kept)
            return chain
        whole.update(canonical(record))
        _extend(chain, number, record, records)
        if any(each["seq"] == chain.entries and each["hash"] != chain.hash.hex() for each in kept):
            raise Altered(f"The trail up to entry {chain.entries} is not the one in the earlier checkpoint.")
    raise Altered(f"The file is cut off after entry {chain.entries}: its closing line is missing.")


def _records(lines: Iterable[bytes]) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = orjson.loads(line)
            except ValueError:
                record = None
            if not isinstance(record, dict):
                raise Altered(f"Line {number} is not a JSON object.")
            yield number, record


def _extend(chain: Verified, number: int, record: dict[str, Any], rest: Iterator[tuple[int, dict[str, Any]]]) -> None:
    seq = chain.entries + 1
    sealed = {name: value for name, value in record.items() if name not in ("hash", "details")}
    name = f"Entry {seq} (line {number}, call {record.get('call_id')})"
    if record.get("seq") != seq and next_hash(chain.hash, sealed | {"seq": seq}).hex() != record.get("hash"):
        fault = "out of order" if any(later.get("seq") == seq for _, later in rest) else "missing"
        raise Altered(f"Entry {seq} is {fault}: line {number} holds entry {record.get('seq')}.")
    chain.entries, chain.hash = seq, next_hash(chain.hash, sealed)
    if chain.hash.hex() != record.get("hash"):
        raise Altered(f"{name} was altered.")
    if (details := record.get("details")) is None:
        chain.erased += 1
        return
    try:
        digest = digest_of(bytes.fromhex(details["salt"]), *(details[part].encode() for part in DETAIL_PARTS)).hex()
    except (AttributeError, KeyError, TypeError, ValueError):
        digest = None
    if digest != record["digest"]:
        raise Altered(f"{name} has had its arguments, result or effects altered.")


def _checkpoint(keys: Sequence[OKPKey], chain: Verified, signed: object, name: str) -> dict[str, Any]:
    claims = read_signed(keys, CHECKPOINT, str(signed))
    if claims is None:
        raise Altered(f"{name} was not signed with this key.")
    if claims["workspace_id"] != chain.workspace_id:
        raise Altered(f"{name} is of another workspace.")
    return claims


def _check_ending(
    keys: Sequence[OKPKey], chain: Verified, ending: dict[str, Any], whole: str, kept: list[dict[str, Any]]
) -> None:
    if ending.keys() != {"checkpoint", "signature"}:
        raise Altered("The closing line was altered.")
    if chain.entries or ending["checkpoint"]:
        last = _checkpoint(keys, chain, ending["checkpoint"], "The closing checkpoint")
        if last["seq"] > chain.entries:
            raise Altered(f"Entry {chain.entries + 1} is missing: the chain was signed with {last['seq']} entries.")
        if (last["seq"], last["hash"]) != (chain.entries, chain.hash.hex()):
            raise Altered("The chain is not the one that was signed: it was rewritten.")
    if any(each["seq"] > chain.entries for each in kept):
        raise Altered(f"Entry {chain.entries + 1} is missing: the earlier checkpoint covers more entries.")
    signer = next((key for key in keys if read_signed([key], EXPORT, str(ending["signature"]))), None)
    if signer is None:
        raise Altered("The export was not signed with this key.")
    if read_signed([signer], EXPORT, str(ending["signature"])) != {"sha256": whole}:
        raise Altered("The file was changed after it was exported: its header, or which details it shows.")
    chain.key_id = signer.thumbprint()
