"""Whom billing writes to."""

from services.db.transaction import Transaction
from services.identity.caller import Tenant
from services.identity.permissions import Permission
from services.identity.roles import emails_of_those_who_may
from services.outbox.mail import Mail, enqueue_mail


async def mail_billing_admins(
    db: Transaction,
    workspace: Tenant,
    subject: str,
    text: str,
    *,
    page: str = "/settings/billing",
    also: str | None = None,
) -> None:
    recipients = await emails_of_those_who_may(db, [Permission.BILLING_MANAGE])
    if also not in recipients and also in await emails_of_those_who_may(db, []):
        recipients = sorted([*recipients, also])
    await _mail(db, workspace, recipients, subject, text, page)


async def mail_about_app(db: Transaction, workspace: Tenant, app: str, subject: str, text: str) -> None:
    """To those who manage billing or apps, each with a page that they may open."""
    told = await mail_app_managers(db, workspace, app, subject, text)
    payers = await emails_of_those_who_may(db, [Permission.BILLING_MANAGE])
    await _mail(db, workspace, [each for each in payers if each not in told], subject, text, "/settings/billing/apps")


async def mail_app_managers(db: Transaction, workspace: Tenant, app: str, subject: str, text: str) -> list[str]:
    """Returns their addresses."""
    managers = await emails_of_those_who_may(db, [Permission.APPS_MANAGE])
    await _mail(db, workspace, managers, subject, text, f"/apps/{app}")
    return managers


async def _mail(db: Transaction, workspace: Tenant, recipients: list[str], subject: str, text: str, page: str) -> None:
    if recipients:  # A workspace that has been deleted has none.
        body = f"{text}\n\n{workspace.address}{page}\n"
        await enqueue_mail(db, Mail(recipients, f"{workspace.name}: {subject}", body))
