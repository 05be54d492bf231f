"""An app's result, in parts that a page can show."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pydantic_core

from marketplace.calling.cost import COST, USAGE_COST
from marketplace.runs.results import apps_own
from services.base.ids import ID_PATTERN
from services.tools.call import Outcome
from web.pages.apps.generated import label_for

MAX_ITEMS = 200
_MAX_DEPTH = 5
_MAX_COLUMNS = 12
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
# With its zone, or it could not be shown in the workspace's.
_MOMENT = re.compile(r"(19|2\d)\d\d-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)")
_RECORDS = {"contact_id": "/contacts/", "invoice_id": "/invoices/"}


@dataclass(frozen=True, slots=True)
class Part:
    # One of: text, number, moment, link, image, fields, list, table.
    kind: str
    text: str = ""
    # The names of the fields, or of a table's columns.
    labels: list[str] = field(default_factory=list)
    # Values, items or rows.
    inner: list["Part"] = field(default_factory=list)
    left_out: int = 0
    moment: datetime | None = None


def parts_of(outcome: Outcome) -> list[Part]:
    """Beside a structured result, text blocks only repeat it. Files and links are listed by `files.py`."""
    outcome = apps_own(outcome)
    # The last block of a call that cost something says so, and so does the page.
    content = (outcome.content or [])[: -1 if outcome.meta.get(COST) or USAGE_COST in outcome.meta else None]
    blocks = [block for block in content[:MAX_ITEMS] if outcome.body is None or block["type"] != "text"]
    shown = list(filter(None, map(_block, blocks)))
    if outcome.body is None:
        return shown
    value = pydantic_core.from_json(outcome.body)
    if list(value) == ["result"]:  # How the Python SDK wraps anything but an object.
        value = value["result"]
    return [_part(value, 0), *shown]


def _block(block: dict[str, Any]) -> Part | None:
    match block:
        case {"type": "text", "text": text} | {"type": "resource", "resource": {"text": text}}:
            return Part("text", text)
        case {"type": "image", "mimeType": kind, "data": data} if kind in _IMAGES:
            return Part("image", f"data:{kind};base64,{data}")
    return None


def _part(value: Any, depth: int, name: str = "") -> Part:
    if isinstance(value, dict | list) and value:
        if depth >= _MAX_DEPTH:
            return Part("text", json.dumps(value, ensure_ascii=False))
        return _fields(value, depth + 1) if isinstance(value, dict) else _items(value, depth + 1)
    if isinstance(value, bool):
        return Part("text", "Yes" if value else "No")
    if isinstance(value, int | float):
        return Part("number", str(value).removesuffix(".0"))
    if name in _RECORDS and re.fullmatch(ID_PATTERN, str(value)):
        return Part("link", _RECORDS[name] + value)
    if _MOMENT.fullmatch(str(value)):
        with suppress(ValueError):
            return Part("moment", moment=datetime.fromisoformat(value))
    return Part("text", value or "—")


def _fields(value: dict[str, Any], depth: int) -> Part:
    names = [name for name, inner in value.items() if inner is not None]
    inner = [_part(value[name], depth, name) for name in names[:MAX_ITEMS]]
    return Part("fields", "", list(map(label_for, names[:MAX_ITEMS])), inner, len(names[MAX_ITEMS:]))


def _items(items: list[Any], depth: int) -> Part:
    shown, left_out = items[:MAX_ITEMS], len(items[MAX_ITEMS:])
    if all(isinstance(item, dict) for item in shown):
        names = list({name: None for item in shown for name, inner in item.items() if inner is not None})
        if 0 < len(names) <= _MAX_COLUMNS:
            rows = [Part("list", inner=[_part(item.get(name), depth, name) for name in names]) for item in shown]
            return Part("table", "", list(map(label_for, names)), rows, left_out)
    return Part("list", inner=[_part(item, depth) for item in shown], left_out=left_out)
