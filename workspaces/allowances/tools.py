from dataclasses import asdict
from datetime import datetime
from decimal import Decimal

from pydantic import Field

from services.base import clock
from services.billing.allowances.mail import mailed_today, mailed_together_today, next_reset
from services.billing.allowances.storage import MEGABYTE
from services.billing.allowances.terms import allowances_of
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import NoArgs, View
from services.tools.tool import Kind, tool
from workspaces.attachments.room import file_bytes


class SharedMailView(View):
    daily_mail: int
    mailed_today: int


class AllowancesView(View):
    daily_mail: int | None = Field(description="Recipients outside the workspace in one day. Null means no limit.")
    mailed_today: int
    shared_mail: SharedMailView | None = Field(
        description="A limit that one person's free workspaces share. Null unless the others have used it today."
    )
    mail_resets_at: datetime
    mail_is_custom: bool = Field(description="True if the operator set the figure, in place of the plan's.")
    storage_megabytes: int | None = Field(description="Null means no limit.")
    file_megabytes: Decimal
    record_megabytes: Decimal | None = Field(description="With the audit trail. Null if they have not been measured.")
    measured_at: datetime | None
    storage_is_custom: bool
    new_until: datetime | None = Field(description="A new workspace has lower allowances until this time.")


@tool(Permission.BILLING_READ, Kind.READ, synonyms="quota storage space daily email limit")
async def get_allowances(ctx: Context, args: NoArgs) -> AllowancesView:
    """See how many recipients the workspace may email in a day and how much it may store, and how much of each is
    used. For credits use getCreditBalance.

    Example: getAllowances({})
    """
    return await read_allowances(ctx.db)


async def read_allowances(db: Transaction) -> AllowancesView:
    allowed = await allowances_of(db)
    measure = await db.fetchrow("SELECT measured_bytes, measured_at FROM storage_usage WHERE measured_at IS NOT NULL")
    mailed, shared = await mailed_today(db), None
    if allowed.shared_mail and (together := await mailed_together_today(db, allowed.shared_mail)) > mailed:
        shared = SharedMailView(daily_mail=allowed.shared_mail.daily_mail, mailed_today=together)
    return AllowancesView(
        **asdict(allowed) | {"shared_mail": shared},
        mailed_today=mailed,
        mail_resets_at=next_reset(clock.now()),
        file_megabytes=_megabytes(await file_bytes(db)),
        record_megabytes=_megabytes(measure["measured_bytes"]) if measure else None,
        measured_at=measure["measured_at"] if measure else None,
    )


def _megabytes(size: int) -> Decimal:
    return round(Decimal(size) / MEGABYTE, 1)
