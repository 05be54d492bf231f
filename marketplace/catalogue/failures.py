"""What went wrong lately between Tradehall and an app, for its developer. It holds nothing of any customer's."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from sqlmodel import col, select

from marketplace.models import AppFailure
from services.audit.record import OK
from services.base.refusals import ApprovalRequired
from services.db.transaction import Row, Transaction

CALL, CALLBACK, EVENT = "call", "callback", "event"
KEPT_DAYS = 7
_SHOWN = 100


class Failure(NamedTuple):
    app: str
    kind: str
    name: str
    cause: str
    # The `jti` of a call, the id that a callback's refusal gave, or an event's `webhook-id`.
    reference: UUID


async def note_failures(db: Transaction, failures: Sequence[Failure]) -> None:
    if failures:
        await db.driver.executemany(
            """INSERT INTO app_failures (id, app, kind, name, cause, reference)
               VALUES (gen_random_uuid(), $1, $2, $3, $4, $5)""",
            failures,
        )


async def note_refused_callbacks(db: Transaction, entries: Sequence[Row]) -> None:
    """One of each sort in a batch, so that an app in a loop adds few rows. A refusal's text could name a customer."""
    refused = {
        (entry["via_app"], entry["tool"], entry["outcome"]): entry["id"]
        for entry in entries
        if entry["via_app"] and entry["outcome"] not in (OK, ApprovalRequired.code)
    }
    await note_failures(
        db, [Failure(app, CALLBACK, tool, f"Refused as {code}.", call) for (app, tool, code), call in refused.items()]
    )


async def recent_failures(db: Transaction, slug: str) -> Sequence[AppFailure]:
    own = select(AppFailure).where(AppFailure.app == slug)
    return await db.all(own.order_by(col(AppFailure.created_at).desc()).limit(_SHOWN))
