"""Which apps a contact's record has been given to."""

from datetime import datetime

from services.billing.app_names import app_names
from services.calls.outside import recipients_of
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import View
from services.tools.tool import Kind, tool
from workspaces.contacts.queries import read_contact
from workspaces.contacts.schemas import ContactId


class Recipient(View):
    app: str
    name: str
    times: int
    last_at: datetime


class Recipients(View):
    apps: list[Recipient]


@tool(Permission.CONTACTS_READ, Kind.READ, synonyms="GDPR data shared third parties")
async def list_contact_recipients(ctx: Context, args: ContactId) -> Recipients:
    """List the apps that have been given a contact's record.

    Example: listContactRecipients({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    await read_contact(ctx.db, args.contact_id)
    rows = await recipients_of(ctx.db, args.contact_id)
    names = await app_names(ctx.db, [row["app"] for row in rows])
    return Recipients(apps=[Recipient(name=names[row["app"]], **row) for row in rows])
