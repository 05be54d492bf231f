"""Idempotency keys. A claim is part of the call's transaction, so a refusal frees the key."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

import orjson

from services.base.refusals import Conflict, InvalidInput
from services.db.transaction import Transaction
from services.identity.caller import Caller, app_person_id
from services.identity.narrowing import READ_PERMISSIONS
from services.identity.permissions import Permission, module_of
from services.tools.call import Call
from services.tools.tool import IDEMPOTENCY_KEY, MAX_KEY_LENGTH


@dataclass(frozen=True, slots=True)
class Earlier:
    call_id: UUID
    # None if that call has not finished, or its result was erased.
    result: bytes | None


def split_key(arguments: Any) -> tuple[Any, str | None]:
    """The arguments without their idempotency key, and the key."""
    if not isinstance(arguments, dict) or IDEMPOTENCY_KEY not in arguments:
        return arguments, None
    rest = dict(arguments)
    key = rest.pop(IDEMPOTENCY_KEY)
    if key is not None and not (isinstance(key, str | int) and len(str(key)) <= MAX_KEY_LENGTH):
        raise InvalidInput.at(IDEMPOTENCY_KEY, f"Give text of at most {MAX_KEY_LENGTH} characters.")
    return rest, None if key in (None, "") else str(key)


def fingerprint_of(arguments: object) -> bytes:
    return hashlib.sha256(orjson.dumps(arguments, default=str, option=orjson.OPT_SORT_KEYS)).digest()


def key_owner(caller: Caller) -> UUID:
    """An app's keys are its own, whoever it acts for."""
    return app_person_id(caller.workspace.id, caller.app) if caller.app else caller.person_id


async def claim(db: Transaction, call: Call, key: str, arguments: object) -> Earlier | None:
    """None if this call is the key's first. A repeat in flight waits here for the first to end."""
    asked = fingerprint_of(arguments)
    # A key outlasts a change of rights, but such a result holds whatever its first caller could see.
    rights = fingerprint_of(sorted(filter(call.caller.may, Permission))) if call.tool.varies_by_role else b""
    fingerprint = asked + rights
    owner = (db.workspace_id, key_owner(call.caller), call.tool.name, key)
    claimed = await db.fetchval(
        """INSERT INTO idempotency_keys (workspace_id, person_id, tool, key, fingerprint, call_id)
           VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING true""",
        *owner,
        fingerprint,
        call.id,
    )
    if claimed:
        return None
    # A separate statement: within the one above, the winner's row is invisible.
    earlier = await db.fetchrow(
        """SELECT k.fingerprint, k.call_id, d.result, e.person_id FROM idempotency_keys k
           LEFT JOIN audit_entries e ON (e.workspace_id, e.id) = (k.workspace_id, k.call_id)
           LEFT JOIN audit_details d ON (d.workspace_id, d.id) = (k.workspace_id, k.call_id)
           WHERE (k.workspace_id, k.person_id, k.tool, k.key) = ($1, $2, $3, $4)""",
        *owner,
    )
    if earlier is None:  # It expired between the two statements.
        return await claim(db, call, key, arguments)
    if not earlier["fingerprint"].startswith(asked):
        raise Conflict(
            "This was sent before with other values, so nothing was done.",
            next_step=(
                f"This idempotency_key was used for {call.tool.name} with other arguments. Use a new key for a new "
                "call."
            ),
        )
    if not _may_see_again(call, earlier["person_id"], same_rights=earlier["fingerprint"] == fingerprint):
        raise Conflict(
            "This was done before, with other permissions than you have now. Nothing was done again, and its result "
            "is not repeated.",
            next_step=f"This idempotency_key was used by call {earlier['call_id']}.",
        )
    return Earlier(earlier["call_id"], earlier["result"] and earlier["result"].encode())


def _may_see_again(call: Call, first_person_id: UUID | None, *, same_rights: bool) -> bool:
    """An app has seen the result already. What matters is whether the person that it now acts for may read it."""
    caller, tool = call.caller, call.tool
    if caller.app is None:
        return same_rights
    # A first call that is still under way has no entry, and no result to show.
    if caller.is_own_background or (same_rights and first_person_id in (None, caller.person_id)):
        return True
    person, read = replace(caller, grant=None), f"{module_of(tool.permission)}.read"
    # Of these tools, the permission does not say what the result holds.
    if tool.varies_by_role or tool.app or tool.permission == Permission.WORKSPACE_READ:
        return all(map(person.may, READ_PERMISSIONS))
    return read not in READ_PERMISSIONS or person.may(read)
