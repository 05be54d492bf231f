"""A record's tags and custom fields, and the settings in which a workspace defines its fields."""

import re
import unicodedata
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, cast
from uuid import UUID

from fastapi import APIRouter, Response

from services.identity.permissions import Permission
from services.records.types import RecordType
from services.tools.tool import CoreTool
from web.pages.kit import Link, Section, WorkspacePage, workspace_router
from web.pages.shared import fields_in_use, record_path
from workspaces.records.tools.definitions import list_custom_fields, save_custom_field
from workspaces.records.tools.values import get_record_fields, set_record_fields

SETTINGS = "/settings/custom-fields"

router = workspace_router()
LINKS = [
    Link(Section.BUSINESS, 27, "Custom fields", SETTINGS, "tag", Permission.WORKSPACE_MANAGE, "tags extra properties")
]
RECORDS = {"custom_field": SETTINGS}


@router.get("/fields/{record_id:uuid}")
async def record_fields(page: WorkspacePage, record_id: UUID) -> Response:
    """A part of the record's page or, without scripts and after a refusal, a page of its own."""
    record = await page.run(get_record_fields, {"record_id": record_id})
    record_type = page.runtime.record_types[record.record_type]
    return page.render(
        "records/fields_panel.html" if page.is_htmx else "records/fields_page.html",
        record=record,
        custom_fields=await fields_in_use(page, record_type),
        back=record_path(page, record.record_type, record.record_id) or "/",
        may_change=page.can("setRecordFields") and page.may(record_type.write),
    )


@router.post("/fields/{record_id:uuid}")
async def save_values(page: WorkspacePage, record_id: UUID) -> Response:
    return await page.submit(
        set_record_fields,
        {"record_id": record_id},
        then=lambda record: record_path(page, record.record_type, record.record_id) or page.path,
        flash="Saved.",
        again=lambda: record_fields(page, record_id),
    )


def by_number(record_types: Iterable[RecordType]) -> APIRouter:
    """`/invoices/INV-0007` leads to that invoice. Include it last, so that `/invoices/new` stays what it is."""
    numbered = workspace_router()
    for each in record_types:
        if each.lookup and each.page and each.page.endswith("/{}"):
            numbered.add_api_route(each.page.format("{number}"), _leading_to(each, each.get_tool, each.page))
    return numbered


def _leading_to(kind: RecordType, get_tool: str, path: str) -> Callable[[WorkspacePage, str], Awaitable[Response]]:
    async def lead(page: WorkspacePage, number: str) -> Response:
        found = await page.run(cast(CoreTool[Any, Any], page.runtime.tools[get_tool]), {kind.id_argument: number})
        return page.redirect(path.format(getattr(found, kind.id_argument)))

    return lead


@router.get(SETTINGS)
async def definitions(page: WorkspacePage) -> Response:
    page.require(Permission.WORKSPACE_MANAGE)
    defined = (await page.run(list_custom_fields)).items
    return page.render("records/custom_fields.html", defined=defined, record_types=page.runtime.record_types)


@router.post(SETTINGS)
async def save_definition(page: WorkspacePage) -> Response:
    return await _save(page, {})


@router.post(SETTINGS + "/new")
async def add_definition(page: WorkspacePage) -> Response:
    """A key that is taken would change that field, so a free one is made from the label."""
    taken = {
        each.key for each in (await page.run(list_custom_fields)).items if each.record_type == page.text("record_type")
    }
    plain = unicodedata.normalize("NFKD", page.text("label").casefold()).encode("ascii", "ignore").decode()
    words = re.findall(r"[a-z0-9]+", plain)
    # A key begins with a letter.
    stem = "_".join(words if words and words[0][0].isalpha() else ["field", *words])[:32]
    keys = (stem if number == 1 else f"{stem}_{number}" for number in range(1, len(taken) + 2))
    return await _save(page, {"key": next(key for key in keys if key not in taken)})


async def _save(page: WorkspacePage, extra: dict[str, object]) -> Response:
    if page.text("type") == "choice":
        extra["choices"] = [line for line in page.text("_choices").splitlines() if line.strip()]
    return await page.submit(
        save_custom_field, extra, then=SETTINGS, flash="Field saved.", again=lambda: definitions(page)
    )
