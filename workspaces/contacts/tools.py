from services.audit.effects import Effect
from services.base.messages import Message
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.tool import Kind, NoUndo, tool
from workspaces.contacts.addresses import with_billing_in_step
from workspaces.contacts.bank_details import bank_details_effect, bank_details_wait, hold_bank_details
from workspaces.contacts.editing import change_contact, claim_code, contact_to_edit, stored_values, view_of
from workspaces.contacts.merging import Merge, MergeContacts, merge
from workspaces.contacts.models import Contact
from workspaces.contacts.price_list import check_price_list
from workspaces.contacts.queries import read_with_extras
from workspaces.contacts.records import CONTACT
from workspaces.contacts.schemas import (
    ArchiveContact,
    ContactId,
    ContactInFull,
    ContactSummary,
    ContactView,
    CreateContact,
    CreatedContact,
    SearchContacts,
    UpdateContact,
)
from workspaces.records.lists.queries import select_records
from workspaces.records.lists.schemas import ListPage

_ONLY = {"customers": "is_customer", "suppliers": "is_supplier", "on_stop": "on_stop", "archived": "archived"}
_NO_UNMERGE = NoUndo("Once merged, one contact's payments can settle the other's invoices, so they cannot be parted.")


@tool(
    Permission.CONTACTS_WRITE,
    Kind.CREATE,
    undo="archiveContact",
    everyday=30,
    synonyms="new customer client supplier vendor person company",
)
async def create_contact(ctx: Context, args: CreateContact) -> CreatedContact:
    """Add a new customer or supplier (a contact). Look with searchContacts first, so as not to add one twice.

    Example: createContact({"name": "Acme Ltd", "email": "accounts@acme.example", "country": "GB"})
    """
    namesake = await ctx.db.fetchval(
        "SELECT id FROM contacts WHERE NOT archived AND folded_name = fold($1) LIMIT 1", args.name
    )
    details = with_billing_in_step({}, stored_values(args.given(), ctx.workspace.currency))
    contact = Contact(workspace_id=ctx.workspace.id, **details)
    if contact.account_code:
        await claim_code(ctx.db, contact.account_code)
    await check_price_list(ctx, contact.price_list_id)
    pending = hold_bank_details(ctx, contact)
    await ctx.db.add(contact)
    ctx.record(Effect("contact.created", contact.id, f"added the contact {contact.name}", party_id=contact.id))
    if contact.bank_account:
        ctx.record(bank_details_effect(contact))
    ctx.undo_with("archiveContact", contact_id=contact.id)
    warnings = [Message("Another contact has the same name.", f"It is {namesake}.")] if namesake else []
    warnings += [bank_details_wait(pending)] if pending else []
    return CreatedContact(contact_id=contact.id, warnings=warnings, pending_approval=pending, **contact.model_dump())


@tool(
    Permission.CONTACTS_WRITE,
    Kind.UPDATE,
    undo="updateContact",
    synonyms="edit customer client supplier vendor email phone address bank details payment terms rename "
    "credit limit stop hold account code",
)
async def update_contact(ctx: Context, args: UpdateContact) -> ContactView:
    """Edit a customer's or supplier's contact details, such as their email, address, payment terms or credit limit, or
    put them on stop. Fields left out stay as they are, and "" clears one. Raising a limit or lifting a stop waits for a
    person. Invoices that are already approved keep the details that they were approved with.

    Example: updateContact({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "phone": "+44 20 7946 0000"})
    """
    contact = await contact_to_edit(ctx, args.contact_id)
    await change_contact(ctx, contact, args.given("contact_id"))
    return view_of(contact)


@tool(
    Permission.CONTACTS_WRITE,
    Kind.UPDATE,
    undo="archiveContact",
    synonyms="delete remove deactivate hide restore customer client supplier vendor",
)
async def archive_contact(ctx: Context, args: ArchiveContact) -> ContactView:
    """Archive a customer or supplier instead of deleting them: hide the contact from searches and new invoices, or
    bring one back. Their history and open invoices stay.

    Example: archiveContact({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    contact = await contact_to_edit(ctx, args.contact_id)
    if contact.archived != (archived := args.archived and not args.restore):
        if contact.account_code and not archived:
            await claim_code(ctx.db, contact.account_code)
        contact.archived = archived
        verb = "archived" if archived else "restored"
        ctx.record(Effect(f"contact.{verb}", contact.id, f"{verb} the contact {contact.name}", party_id=contact.id))
        ctx.undo_with("archiveContact", contact_id=contact.id, restore=contact.archived)
    return view_of(contact)


@tool(
    Permission.CONTACTS_WRITE,
    Kind.DESTROY,
    undo=_NO_UNMERGE,
    varies_by_role=True,
    synonyms="combine duplicates deduplicate customers clients suppliers vendors",
)
async def merge_contacts(ctx: Context, args: MergeContacts) -> Merge:
    """Merge a duplicate customer or supplier into the contact that stays. All its invoices, payments, deals and other
    records move, and its details fill the other's gaps. Approved invoices keep the name that they were issued to, and
    the duplicate's id goes on leading to the contact. This cannot be undone: call it without confirm first, and show
    the user the result.

    Example: mergeContacts({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10",
    "duplicate_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a11"})
    """
    return await merge(ctx, args)


@tool(Permission.CONTACTS_READ, Kind.READ, synonyms="customer client supplier vendor email phone address")
async def get_contact(ctx: Context, args: ContactId) -> ContactInFull:
    """Read a customer's or supplier's contact details. For what they owe and their history, use examineContact. The id
    of a duplicate that was merged away gives the contact that it was merged into.

    Example: getContact({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await read_with_extras(ctx, args.contact_id)


@tool(
    Permission.CONTACTS_READ,
    Kind.READ,
    everyday=20,
    synonyms="customers clients suppliers vendors people companies address book",
)
async def search_contacts(ctx: Context, args: SearchContacts) -> ListPage[ContactSummary]:
    """Find customers and suppliers (contacts), closest match first. Letter case, accents and small typos do not matter.
    Without a query it lists them all by name.

    Example: searchContacts({"query": "acme"})
    """
    selection = await select_records(ctx, CONTACT, args)
    if args.only:
        await selection.narrow((_ONLY[args.only], "eq", True))
    if args.archived or not (args.include_archived or args.only == "archived" or selection.filters_by("archived")):
        await selection.narrow(("archived", "eq", args.archived))
    if args.query:
        selection.match("match_contacts({0}, {archived}, {most})", args.query)
    return (await selection.find(ContactSummary)).page(ContactSummary)
