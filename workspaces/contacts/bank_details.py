from services.audit.effects import Effect, Measure
from services.base.messages import Message
from services.calls.statuses import approval_url
from services.tools.context import Context
from workspaces.contacts.models import Contact
from workspaces.contacts.schemas import PendingApproval


def bank_details_effect(contact: Contact) -> Effect:
    return Effect(
        "contact.bank_details_changed",
        contact.id,
        f"set the bank account of {contact.name} to {contact.bank_account or 'none'}",
        Measure.BANK_DETAILS_CHANGED,
        party_id=contact.id,
        terms=contact.bank_account,
    )


def hold_bank_details(ctx: Context, contact: Contact) -> PendingApproval | None:
    """Take an agent's bank account off a contact that is not yet stored, so that only the account waits."""
    account = contact.bank_account
    if not (approval_id := account and ctx.hold_apart("updateContact", contact_id=contact.id, bank_account=account)):
        return None
    contact.bank_account = None
    return PendingApproval(approval_id=approval_id, url=approval_url(ctx.workspace, approval_id))


def bank_details_wait(pending: PendingApproval) -> Message:
    return Message(
        "The contact was added, but their bank details wait for a person's approval.",
        f"Ask the user to decide at {pending.url}. The details are then saved by themselves, so do not send them "
        "again, unless you first change the contact: any change, even of a phone number, makes this approval fail. "
        f'To see where it stands: getApproval({{"approval_id": "{pending.approval_id}"}}).',
    )
