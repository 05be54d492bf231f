from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.ids import new_id
from services.base.refusals import Conflict, InvalidInput
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Page, View
from services.tools.tool import Kind, tool
from workspaces.ledger.tracking import (
    MAX_CATEGORIES,
    MAX_IN_USE,
    MAX_OPTIONS,
    UNASSIGNED,
    Category,
    Option,
    find,
    load_categories,
    option_of,
    same_name,
)

_Name = Annotated[str, Field(min_length=1, max_length=60)]


class ListTrackingCategories(Args):
    include_archived: bool = False


class SaveTrackingCategory(Args):
    name: _Name = Field(description="A category that has this name is changed.")
    add: list[_Name] = Field(default_factory=list, max_length=MAX_OPTIONS, description="Options to add or restore.")
    archive: list[_Name] = Field(default_factory=list, max_length=MAX_OPTIONS)
    rename: dict[_Name, _Name] = Field(default_factory=dict, max_length=MAX_OPTIONS, description="Options, old to new.")
    new_name: _Name | None = None
    archived: bool | None = None


class OptionView(View):
    option_id: UUID
    name: str
    archived: bool


class CategoryView(View):
    category_id: UUID
    name: str
    archived: bool
    options: list[OptionView]


@tool(Permission.WORKSPACE_READ, Kind.READ, synonyms="departments cost centres centers classes dimensions")
async def list_tracking_categories(ctx: Context, args: ListTrackingCategories) -> Page[CategoryView]:
    """List the tracking categories, such as Department, and the options that a line's tracking can name.

    Example: listTrackingCategories({})
    """
    found = [
        each for each in (await load_categories(ctx.db)).by_id.values() if args.include_archived or not each.archived
    ]
    return Page[CategoryView](items=[_view(each, with_archived=args.include_archived) for each in found])


@tool(
    Permission.LEDGER_MANAGE,
    Kind.UPDATE,
    undo="saveTrackingCategory",
    synonyms="create department cost centre center class dimension",
)
async def save_tracking_category(ctx: Context, args: SaveTrackingCategory) -> CategoryView:
    """Add or change a tracking category, by which getProfitAndLoss can be filtered or split. A new name also shows on
    what is posted. What is archived stays in reports.

    Example: saveTrackingCategory({"name": "Department", "add": ["Shop", "Workshop"]})
    """
    await ctx.db.lock("tracking categories")
    categories = (await load_categories(ctx.db)).by_id
    before = find(categories, args.name)
    start = before or Category(str(new_id()), args.name, False, {})
    archived = start.archived if args.archived is None else args.archived
    saved = Category(start.id, args.new_name or start.name, archived, _changed_options(start, args))
    _check(saved, [each for each in categories.values() if each is not before])
    if saved != before:
        await _write(ctx.db, saved, start)
        ctx.undo_with("saveTrackingCategory", name=saved.id, **_reversing(saved, before))
        verb = "changed" if before else "added"
        ctx.record(Effect("tracking_category.saved", UUID(saved.id), f"{verb} the tracking category {saved.name}"))
    return _view(saved, with_archived=True)


def _changed_options(category: Category, args: SaveTrackingCategory) -> dict[str, Option]:
    options = dict(category.options)
    for name, new_name in args.rename.items():
        option = option_of(category, name, "rename")
        options[option.id] = replace(option, name=new_name)
    for name in args.archive:
        option = find(options, name) or option_of(category, name, "archive")
        options[option.id] = replace(options[option.id], archived=True)
    for name in args.add:
        option = find(options, name) or Option(str(new_id()), name, False)
        options[option.id] = replace(option, archived=False)
    return options


def _check(category: Category, others: list[Category]) -> None:
    if any(same_name(other.name, category.name) for other in others):
        raise InvalidInput.at("new_name", f"There is already a tracking category {category.name}.")
    if len(others) >= MAX_CATEGORIES:
        raise Conflict(f"A workspace can have {MAX_CATEGORIES} tracking categories, with those that are archived.")
    if not category.archived and sum(not other.archived for other in others) >= MAX_IN_USE:
        raise Conflict(f"A workspace can use {MAX_IN_USE} tracking categories at a time. Archive one first.")
    if len(category.options) > MAX_OPTIONS:
        raise InvalidInput.at("add", f"A category can have {MAX_OPTIONS} options, with those that are archived.")
    seen = set()
    for option in category.options.values():
        if same_name(option.name, UNASSIGNED):
            raise InvalidInput(f"Reports use “{UNASSIGNED}” for lines with no option. Choose another name.")
        if (words := tuple(option.name.casefold().split())) in seen:
            raise InvalidInput.at("rename", f"{category.name} already has an option {option.name}.")
        seen.add(words)


async def _write(db: Transaction, category: Category, start: Category) -> None:
    upsert = "ON CONFLICT (workspace_id, id) DO UPDATE SET name = excluded.name, archived = excluded.archived"
    await db.execute(
        f"INSERT INTO tracking_categories (workspace_id, id, name, archived) VALUES ($1, $2, $3, $4) {upsert}",
        *(db.workspace_id, category.id, category.name, category.archived),
    )
    changed = [option for option in category.options.values() if option != start.options.get(option.id)]
    await db.execute(
        f"""INSERT INTO tracking_options (workspace_id, category_id, id, name, archived)
            SELECT $1, $2, * FROM unnest($3::uuid[], $4::text[], $5::boolean[]) {upsert}""",
        *(db.workspace_id, category.id),
        *([getattr(option, name) for option in changed] for name in ("id", "name", "archived")),
    )


def _reversing(saved: Category, before: Category | None) -> Mapping[str, object]:
    """Only what the call changed, so that an undo keeps later changes. What it added is archived."""
    if before is None:
        return {"archived": True}
    was, now = before.options, saved.options
    return {
        "new_name": before.name if before.name != saved.name else None,
        "archived": before.archived if before.archived != saved.archived else None,
        "rename": {key: was[key].name for key in was if was[key].name != now[key].name},
        "add": [key for key in was if now[key].archived and not was[key].archived],
        "archive": [key for key in now if not now[key].archived and (key not in was or was[key].archived)],
    }


def _view(category: Category, *, with_archived: bool) -> CategoryView:
    options = [
        OptionView(option_id=UUID(each.id), name=each.name, archived=each.archived)
        for each in sorted(category.options.values(), key=lambda each: each.name.casefold())
        if with_archived or not each.archived
    ]
    return CategoryView(category_id=UUID(category.id), name=category.name, archived=category.archived, options=options)
