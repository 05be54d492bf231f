"""A workspace's own wording for each kind of mail."""

from datetime import timedelta
from decimal import Decimal

from pydantic import Field

from services.audit.effects import Effect
from services.base.money import show_money
from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Line, NoArgs, Text, View
from services.tools.module import all_hooks
from services.tools.tool import Kind, tool
from workspaces.documents.layout import show_date
from workspaces.documents.wording import STANDARD_MESSAGE, STANDARD_SUBJECT, template_for
from workspaces.mail.merge_fields import merge
from workspaces.mail.models import MailTemplate
from workspaces.mail.queueing import MailKind


class TemplateWords(Args):
    type: Line = Field(description="The kind of mail, such as invoice, reminder or quote. See listMailTemplates.")
    subject: Line | None = Field(None, description="Left out, it stays. Empty, it is the standard one again.")
    message: Text | None = Field(None, description="Left out, it stays. Empty, it is the standard one again.")


class Template(View):
    type: str
    subject: str
    message: str
    is_standard: bool
    merge_fields: dict[str, str] = Field(description="Each with the made-up value that the preview gives it.")
    preview_subject: str
    preview_message: str


class Templates(View):
    items: list[Template]


@tool(Permission.WORKSPACE_READ, Kind.READ, synonyms="email wording covering text merge fields placeholders")
async def list_mail_templates(ctx: Context, args: NoArgs) -> Templates:
    """List the subject and message with which each kind of document is emailed, and the merge fields that each may
    use. The same fields work in a message that is typed for one email.

    Example: listMailTemplates({})
    """
    own = {row[0]: row[1:] for row in await ctx.db.fetch("SELECT type, subject, message FROM mail_templates")}
    standard = (STANDARD_SUBJECT, STANDARD_MESSAGE)
    return Templates(items=[_view(ctx, kind, *own.get(name, standard)) for name, kind in _kinds(ctx).items()])


@tool(Permission.WORKSPACE_READ, Kind.READ, synonyms="try sample email wording placeholders")
async def preview_mail_template(ctx: Context, args: TemplateWords) -> Template:
    """Show how an email template would read, with made-up values. It saves and sends nothing.

    Example: previewMailTemplate({"type": "invoice", "message": "Dear {name}, please pay {amount_due}."})
    """
    kind = _kind(ctx, args.type)
    return _edited(ctx, kind, args, *await template_for(ctx.db, kind))


@tool(
    Permission.WORKSPACE_MANAGE,
    Kind.UPDATE,
    undo="saveMailTemplate",
    synonyms="change customise email wording covering text signature",
)
async def save_mail_template(ctx: Context, args: TemplateWords) -> Template:
    """Set the subject and message with which one kind of document is emailed from now on, also by schedules. They may
    hold merge fields such as {name}: see listMailTemplates.

    Example: saveMailTemplate({"type": "invoice", "message": "Dear {name}, please pay {amount_due}."})
    """
    kind = _kind(ctx, args.type)
    await ctx.db.lock("mail templates")
    subject, message = await template_for(ctx.db, kind)
    new = _edited(ctx, kind, args, subject, message)
    if (new.subject, new.message) == (subject, message):
        return new
    stored = await ctx.db.fetchval("DELETE FROM mail_templates WHERE type = $1 RETURNING true", new.type)
    if not new.is_standard:
        words = new.model_dump(include={"type", "subject", "message"})
        await ctx.db.add(MailTemplate(workspace_id=ctx.workspace.id, **words))
    ctx.record(Effect("mail_template.saved", ctx.workspace.id, f"changed the wording of {_noun(kind)} emails"))
    ctx.undo_with(
        "saveMailTemplate", type=new.type, subject=subject if stored else "", message=message if stored else ""
    )
    return new


def _kinds(ctx: Context) -> dict[str, MailKind]:
    return {kind.template_type: kind for kind in sorted(all_hooks(ctx.runtime, MailKind), key=_noun)}


def _kind(ctx: Context, name: str) -> MailKind:
    if name not in (kinds := _kinds(ctx)):
        raise InvalidInput.at(
            "type", "No such kind of email has a template.", next_step=f"Choose from: {', '.join(kinds)}."
        )
    return kinds[name]


def _noun(kind: MailKind) -> str:
    return kind.template_type.replace("_", " ")


def _edited(ctx: Context, kind: MailKind, args: TemplateWords, subject: str, message: str) -> Template:
    subject = subject if args.subject is None else args.subject or STANDARD_SUBJECT
    message = message if args.message is None else args.message.replace("\r\n", "\n")
    return _view(ctx, kind, subject, STANDARD_MESSAGE if message in ("", STANDARD_MESSAGE.strip()) else message)


def _view(ctx: Context, kind: MailKind, subject: str, message: str) -> Template:
    values = _samples(ctx, kind)
    return Template(
        type=kind.template_type,
        subject=subject,
        message=message,
        is_standard=(subject, message) == (STANDARD_SUBJECT, STANDARD_MESSAGE),
        merge_fields=values,
        preview_subject=merge(subject, values, "subject"),
        preview_message=merge(message, values, "message"),
    )


def _samples(ctx: Context, kind: MailKind) -> dict[str, str]:
    money = show_money(Decimal(1200), ctx.workspace.currency)
    day = show_date(ctx.workspace.today() + timedelta(days=30))
    texts = {"number": "0042", "reference": "Spring order", "total": money, "amount_due": money, "balance": money}
    return {
        "name": "Harbour Cafe",
        "person": "Ann Lee",
        "company": ctx.workspace.name,
        "title": _noun(kind).capitalize() + " 0042" * ("number" in kind.fields),
        "summary": f"Attached is the {_noun(kind)}.",
    } | {name: texts.get(name, day) for name in kind.fields}
