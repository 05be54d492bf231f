"""A customer on a quote's private link. They are no member: the token is their whole right, and to this one quote."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Literal
from uuid import UUID

import orjson

from services.base.ids import hash_secret
from services.base.money import show_money
from services.base.refusals import Conflict, NotFound, Refusal, Unavailable
from services.calls.pipeline import attempt
from services.db.transaction import Row, Transaction
from services.identity.authenticate import caller_for_person
from services.identity.caller import Caller, Channel, Tenant
from services.identity.permissions import Permission
from services.identity.roles import OWNER, emails_of_those_who_may
from services.outbox.mail import Mail, enqueue_mail
from services.tools.call import Call
from services.tools.context import Context
from services.tools.fields import Args, Line
from services.tools.runtime import Runtime
from workspaces.documents.document import load_document
from workspaces.documents.printing import Printable
from workspaces.documents.private_links import linked_workspace
from workspaces.sales.models import QUOTE_KIND, Quote
from workspaces.sales.quote_terms import QuoteStatus
from workspaces.sales.tools.quote_links import NOT_SHOWN, url_of
from workspaces.sales.tools.quote_sending import printed_quote
from workspaces.sales.tools.quotes import save_quote

_GONE = "This link does not lead to a quote, or the quote has been withdrawn or is being changed. Ask the sender."
_LINK = "SELECT * FROM quote_links WHERE token_hash = $1"
_SELLING = [Permission.SALES_READ, Permission.SALES_WRITE]


class Answer(Args):
    status: Literal["accepted", "declined"]
    # The `version` of the offer that was on their screen.
    shown: Line
    reason: Line | None = None


@dataclass(frozen=True, slots=True)
class Offer:
    workspace: Tenant
    quote: Quote
    link: Row
    printed: Printable

    @property
    def state(self) -> Literal["open", "expired", "declined", "accepted"]:
        if self.quote.status == QuoteStatus.SENT:
            return "expired" if self.quote.valid_until < self.workspace.today() else "open"
        return "declined" if self.quote.status == QuoteStatus.DECLINED else "accepted"

    @property
    def version(self) -> str:
        """Of all that the customer reads. An answer changes it, so no form counts twice on a reopened quote."""
        content = [self.printed.document, self.link["answered_at"]]
        return sha256(orjson.dumps(content, str, orjson.OPT_SORT_KEYS)).hexdigest()


async def open_offer(runtime: Runtime, slug: str, token: str) -> Offer:
    workspace = await linked_workspace(runtime, slug, _GONE)
    async with runtime.database.transaction(workspace.id) as db:
        offer = await _offer(db, workspace, token)
        await db.execute("UPDATE quote_links SET opened_at = now() WHERE id = $1", offer.link["id"])
        return offer


async def answer_offer(runtime: Runtime, slug: str, token: str, answer: Answer) -> str:
    """It is recorded by a member's tool, so it has the same trail, events and undo. Gives the link's address."""
    seen = await open_offer(runtime, slug, token)
    _require_open(seen, answer)
    reason = (answer.reason or None) if answer.status == "declined" else None

    async def still_open(ctx: Context) -> None:
        offer = await _offer(ctx.db, ctx.workspace, token)
        _require_open(offer, answer)
        await ctx.db.execute("UPDATE quote_links SET answered_at = now() WHERE id = $1", offer.link["id"])
        await _tell_owner(ctx, offer, answer.status, reason)

    arguments = {"quote_id": seen.quote.id, "status": answer.status, "reason": reason}
    result = await attempt(runtime, Call(await _recorder(runtime, seen), save_quote.provided(still_open), arguments))
    if isinstance(result, Unavailable):
        raise result
    if isinstance(result, Refusal):
        # Any other reason is the business's own affair.
        _require_open(await open_offer(runtime, slug, token), answer)
        raise Conflict("Your answer could not be recorded. Please tell the sender by email.")
    return url_of(runtime, seen.workspace, seen.link)


async def _offer(db: Transaction, workspace: Tenant, token: str) -> Offer:
    """The quote is locked, so that its lines and totals agree. The link is read again, as it is under that lock."""
    if link := await db.fetchrow(_LINK, hash_secret(token)):
        document = await load_document(db, QUOTE_KIND, link["quote_id"], lock=True)
        quote, link = document.header, await db.fetchrow(_LINK, hash_secret(token))
        if link and link["contact_id"] == quote.contact_id and quote.status not in NOT_SHOWN:
            return Offer(workspace, quote, link, await printed_quote(db, workspace, document))
    raise NotFound(_GONE)


def _require_open(offer: Offer, answer: Answer) -> None:
    if offer.state == "expired":
        raise Conflict("This quote has expired, so your answer was not recorded. Ask the sender for a new one.")
    if offer.state != "open":
        raise Conflict(f"This quote has already been {offer.state}. To change that, tell the sender.")
    if answer.shown != offer.version:
        raise Conflict("This quote has changed since you opened it. Read it again, and then give your answer.")


async def _recorder(runtime: Runtime, offer: Offer) -> Caller:
    """Whoever sent the quote or, if they can no longer change it, the workspace's owner."""

    async def member(person_id: UUID) -> Caller:
        return await caller_for_person(
            runtime.database, runtime.settings, offer.workspace.slug, person_id, Channel.LINK
        )

    async with runtime.database.transaction(offer.workspace.id) as db:
        rows = await db.fetch(
            """SELECT person_id FROM memberships WHERE removed_at IS NULL AND (person_id = $1 OR role = $2)
               ORDER BY person_id <> $1 LIMIT 2""",
            *(offer.link["person_id"], OWNER),
        )
    first = await member(rows[0][0])
    return first if first.may(Permission.SALES_WRITE) else await member(rows[-1][0])


async def _tell_owner(ctx: Context, offer: Offer, status: str, reason: str | None) -> None:
    """Its sender and the owner of its deal. If neither still sells, all who do."""
    quote, allowed = offer.quote, await emails_of_those_who_may(ctx.db, _SELLING)
    rows = await ctx.db.fetch(
        "SELECT email FROM known_people WHERE id IN ($1, (SELECT owner_id FROM deals WHERE id = $2))",
        *(offer.link["person_id"], quote.deal_id),
    )
    news = f"{offer.printed.document['recipient']['name']} {status} {quote.label}"
    text = f"{news}, for {show_money(quote.total, quote.currency)}, on its private link.\n\n"
    text += "They gave a reason, which is on its page.\n\n" if reason else ""
    to = [email for (email,) in rows if email in allowed] or allowed
    await enqueue_mail(ctx.db, Mail(to, news, f"{text}{ctx.workspace.address}/quotes/{quote.id}\n"))
