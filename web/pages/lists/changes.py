"""Changing the records that are ticked in a list: the action's form, its preview, and then the plan itself."""

from dataclasses import dataclass, field
from itertools import chain
from typing import Any, cast

import pydantic_core
from fastapi import Response

from services.base.jsonio import parse
from services.base.money import UNITS
from services.base.refusals import Conflict, InvalidInput, NotPermitted, Refusal, Unavailable
from services.records.types import RecordType
from services.tools.tool import CoreTool
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.lists.actions import Action, actions_for
from web.pages.lists.listed import CHANGED_COOKIE, CHANGED_SECONDS, NAMING_FIELDS, name_in
from web.pages.lists.plain import list_named
from workspaces.agent_controls.plans.notices import kinds_first
from workspaces.agent_controls.plans.schemas import MAX_ROWS, PlanResult
from workspaces.agent_controls.tools.plans import run_plan
from workspaces.records.lists.describing import describe_list

router = workspace_router()
# The most that a search or a list's description gives in one call.
_AT_ONCE = 100
_MOST_OBSTACLES = 25


@dataclass
class Change:
    record_type: RecordType
    action: Action
    # By id, the values of the records that the action suits, and the names of the others.
    records: dict[str, dict[str, Any]]
    left_out: dict[str, str]
    steps_json: str = ""
    preview: PlanResult | None = None
    # By id, the records that the plan would stop at, and why.
    obstacles: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def name_of(self, record_id: str) -> str:
        return name_in(self.record_type, self.records[record_id].get)

    def counted(self, count: int) -> str:
        return _counted(self.record_type, count)


@router.get("/lists/{list_name}/change")
async def change_reopened(page: WorkspacePage, list_name: str) -> Response:
    """Back and Reload come here without the selection."""
    return page.redirect(page.next_path or f"/lists/{list_named(page, list_name).list_name}")


@router.post("/lists/{list_name}/change")
async def change(page: WorkspacePage, list_name: str) -> Response:
    record_type = list_named(page, list_name)
    described = await page.run(describe_list, {"record_type": record_type.name})
    allowed = {each.name: each for each in actions_for(page, record_type, described.fields)}
    if (action := allowed.get(page.text("_action"))) is None:
        raise NotPermitted("Your role may not do this to these records, or it is no longer offered.")
    if page.text("_digest"):
        try:
            return await _carry_out(page, record_type, action)
        except Conflict as refusal:
            page.forms.refuse(refusal, page.base + page.location, page.field_for)
    if len(ids := await _selected(page, record_type)) > MAX_ROWS:
        return page.render("lists/too_many.html", action=action, most=MAX_ROWS, back=_back(page))
    chosen = await _load(page, record_type, action, ids)
    if chosen.records and (action.form is None or page.text("_asked")):
        await _preview(page, chosen)
    return page.render("lists/change.html", change=chosen, back=_back(page), smallest=UNITS[page.workspace.currency])


async def _selected(page: WorkspacePage, record_type: RecordType) -> list[str]:
    ids = dict.fromkeys(chain(map(str, page.form.getlist("ids[]")), page.listed("_ids")))
    if page.text("_every"):
        search, cursor, ids = parse(page.text("_search")), None, {}
        if not isinstance(search, dict):
            raise InvalidInput("The selection cannot be read. Reload the list.")
        tool = cast(CoreTool[Any, Any], page.runtime.tools[record_type.search_tool or ""])
        while len(ids) <= MAX_ROWS:
            found = await page.run(tool, search | {"limit": _AT_ONCE, "cursor": cursor})
            ids |= dict.fromkeys(str(getattr(item, record_type.id_argument)) for item in found.items)
            if not (cursor := found.next_cursor):
                break
    without = set(page.listed("_without"))
    return [each for each in ids if each not in without]


async def _load(page: WorkspacePage, record_type: RecordType, action: Action, ids: list[str]) -> Change:
    order = [action.order] if action.order else []
    wanted = {"record_type": record_type.name, "fields": [*NAMING_FIELDS, *action.fits, *action.reads, *order]}
    values: dict[str, dict[str, Any]] = {}
    for start in range(0, len(ids), _AT_ONCE):
        values |= (await page.run(describe_list, wanted | {"record_ids": ids[start : start + _AT_ONCE]})).values
    if action.order:
        ids = sorted(values, key=lambda each: (values[each][order[0]], each))
    present = {each: values[each] for each in ids if each in values}
    suited = {each: row for each, row in present.items() if action.suits(row)}
    others = {each: name_in(record_type, row.get) for each, row in present.items() if each not in suited}
    return Change(record_type, action, suited, others)


async def _preview(page: WorkspacePage, chosen: Change) -> None:
    action, ids = chosen.action, list(chosen.records)
    rows = [{"id": each} | {key: row.get(key) for key in action.reads} for each, row in chosen.records.items()]
    try:
        # Its numbers are written as text, which the form brings back exactly.
        chosen.steps_json = steps = pydantic_core.to_json(action.steps(page, rows)).decode()
        chosen.preview = await page.run(run_plan, {"steps": steps, "preview": True, "review": {}})
    except Unavailable:
        raise
    except Refusal as refusal:
        if "row" in refusal.details:
            chosen.obstacles = await _obstacles(page, action, rows, refusal)
        else:
            page.forms.refuse(refusal, page.base + page.location, page.field_for)
        return
    assert chosen.preview.review
    for warning in kinds_first(warned := chosen.preview.review.rows_warned):
        places = warned[warning]
        more = f" and {len(places) - 3:,} more" * (len(places) > 3)
        chosen.warnings.append(f"{', '.join(chosen.name_of(ids[each - 1]) for each in places[:3])}{more}: {warning}")


async def _obstacles(
    page: WorkspacePage, action: Action, rows: list[dict[str, Any]], refusal: Refusal
) -> dict[str, str]:
    """A plan stops at its first, so the rows after each are tried too, while that is no great work."""
    found, rows_run = {}, 0
    while place := refusal.details.get("row"):
        found[rows[place - 1]["id"]] = refusal.details["row_problem"]
        rows_run += (refusal.details["step"] - 1) * len(rows) + place
        if not (rows := rows[place:]) or len(found) == _MOST_OBSTACLES or rows_run > MAX_ROWS:
            break
        try:
            await page.run(run_plan, {"steps": action.steps(page, rows), "preview": True})
            break
        except Refusal as next_refusal:
            refusal = next_refusal
    return found


async def _carry_out(page: WorkspacePage, record_type: RecordType, action: Action) -> Response:
    """The steps are those that were previewed, so that a second click is a repeat and not a second price rise."""
    plan = {"steps": page.text("_steps"), "review": {"digest": page.text("_digest")}}
    done = await page.run(run_plan, plan | {"idempotency_key": page.text("idempotency_key")})
    text = f"{action.label}: done for {_counted(record_type, done.steps[0].result.get('changed', 0))}."
    told = {"text": text, "call_id": str(done.call_id) if action.can_be_undone else ""}
    page.seal_cookie(CHANGED_COOKIE, told, CHANGED_SECONDS)
    return page.redirect(_back(page))


def _counted(record_type: RecordType, count: int) -> str:
    return f"{count:,} {record_type.noun if count == 1 else record_type.plural}"


def _back(page: WorkspacePage) -> str:
    return page.next_path or "/"
