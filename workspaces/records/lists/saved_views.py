"""Keeping a list's filters and order under a name, for oneself or for the team."""

from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.audit.mentions import Mentions
from services.base.refusals import Conflict, InvalidInput
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.records.types import RecordType
from services.tools.context import Context, not_found
from services.tools.fields import Args, Line, View
from services.tools.module import IdRange
from services.tools.tool import Kind, NoUndo, tool
from workspaces.records.lists.fields import Fields, listed_type, load_fields
from workspaces.records.lists.filters import read_filters
from workspaces.records.lists.models import SavedView
from workspaces.records.lists.ordering import sort_keys
from workspaces.records.lists.schemas import Filters, Key, OrderBy

# On one page: each person's own, and as many again that are shared.
MAX_VIEWS = 30
PagePath = Annotated[str, Field(max_length=200, description="The list's path, such as /contacts.")]


class SaveView(Args):
    record_type: Key
    page: PagePath
    name: Annotated[str, Field(min_length=1, max_length=60)]
    shared: bool = Field(False, description="True shows it to everyone who may see the list.")
    filters: Filters = Field(default_factory=list)
    order_by: OrderBy = Field(default_factory=list)
    parameters: dict[Key, Line] = Field(default_factory=dict, max_length=20, description="The page's tab and search.")


class ViewId(Args):
    view_id: UUID


class KeptView(View):
    view_id: UUID
    name: str
    shared: bool
    may_delete: bool
    filters: list[dict[str, Any]]
    order_by: list[str]
    parameters: dict[str, str]


@tool(Permission.WORKSPACE_READ, Kind.CREATE, undo=NoUndo("A view that it replaced is not kept."), pages_only=True)
async def save_view(ctx: Context, args: SaveView) -> KeptView:
    """Keep a list's filters and order under a name, in place of any view of yours with that name. To share it you MUST
    be allowed to change such records.

    Example: saveView({"record_type": "contact", "page": "/contacts", "name": "Wine buyers",
    "filters": [{"field": "tags", "op": "contains", "value": "wine"}]})
    """
    record_type = listed_type(ctx, args.record_type)
    if args.shared:
        ctx.require(record_type.write, f"share a view of {record_type.plural}")
    fields = await load_fields(ctx, record_type)
    await read_filters(ctx, fields, args.filters)
    sort_keys(fields, args.order_by)
    await free_name(ctx, args.page, args.name, shared=args.shared)
    view = SavedView(workspace_id=ctx.workspace.id, person_id=ctx.caller.person_id, **args.model_dump(mode="json"))
    await ctx.db.add(view)
    ctx.record(Effect("view.saved", view.id, f"saved the view {view.name} of {record_type.plural}"))
    return _kept(ctx, record_type, view)


@tool(Permission.WORKSPACE_READ, Kind.DESTROY, undo=NoUndo("The view is not kept. Save it again."), pages_only=True)
async def delete_view(ctx: Context, args: ViewId) -> KeptView:
    """Delete a saved view: your own, or a shared one of records that you may change.

    Example: deleteView({"view_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    view = await ctx.load(SavedView, args.view_id, "saved view", lock=True)
    is_own = view.person_id == ctx.caller.person_id
    if not (is_own or view.shared):
        raise not_found("saved view", args.view_id)
    record_type = listed_type(ctx, view.record_type)
    if not is_own:
        ctx.require(record_type.write, "delete a view that someone else shared")
    await ctx.db.session.delete(view)
    ctx.record(Effect("view.deleted", view.id, f"deleted the view {view.name} of {record_type.plural}"))
    return _kept(ctx, record_type, view)


async def views_on(ctx: Context, record_type: RecordType, fields: Fields, page: str) -> list[KeptView]:
    """The caller's own, and the shared ones that use only fields which the caller may see."""
    rows = await ctx.db.fetch(
        """SELECT * FROM saved_views WHERE page = $1 AND record_type = $2 AND (shared OR person_id = $3)
           ORDER BY fold(name), id""",
        page,
        record_type.name,
        ctx.caller.person_id,
    )
    return [
        _kept(ctx, record_type, view)
        for view in (SavedView(**row) for row in rows)
        if view.person_id == ctx.caller.person_id
        or not any(map(fields.is_withheld, [*(each["field"] for each in view.filters), *view.order_by]))
    ]


async def erase_naming_views(db: Transaction, mentions: Mentions, stretch: IdRange) -> int:
    """A view that is named after a contact who is being erased, or looks for them, is of no more use."""
    await db.execute(
        "DELETE FROM saved_views WHERE id >= $1 AND id < $2 AND concat_ws(' ', name, filters, parameters) ~ $3",
        *stretch,
        "|".join(mentions.marks),
    )
    return 0


async def free_name(ctx: Context, page: str, name: str, *, shared: bool, noun: str = "view") -> None:
    """Make room for the view, by deleting the caller's own with that name."""
    await ctx.db.lock("saved views")
    seen = await ctx.db.fetch(
        """SELECT id, shared, person_id = $2 AS is_own, fold(name) = fold($3) AS is_namesake
           FROM saved_views WHERE page = $1 AND (shared OR person_id = $2)""",
        page,
        ctx.caller.person_id,
        name,
    )
    if shared and any(row["is_namesake"] and not row["is_own"] for row in seen):
        raise InvalidInput.at("name", f"Someone else has shared a {noun} with this name. Choose another.")
    replaced = next((row["id"] for row in seen if row["is_namesake"] and row["is_own"]), None)
    if sum(row["shared"] == shared and row["id"] != replaced for row in seen) >= MAX_VIEWS:
        whose = f"shared {noun}s" if shared else f"{noun}s of your own"
        raise Conflict(f"This list has {MAX_VIEWS} {whose}, which is the most. Delete one first.")
    await ctx.db.execute("DELETE FROM saved_views WHERE id = $1", replaced)


def _kept(ctx: Context, record_type: RecordType, view: SavedView) -> KeptView:
    may_delete = view.person_id == ctx.caller.person_id or ctx.caller.may(record_type.write)
    return KeptView(view_id=view.id, may_delete=may_delete, **view.model_dump())
