"""People and addresses in one cell of a spreadsheet: a line for each, with a bar between its parts."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from workspaces.contacts.entries import PLACE

_PERSON = ("name", "email", "phone", "job_title", "roles")
_ADDRESS = ("label", "use", *PLACE, "attention", "phone", "instructions")
_WRITTEN = {
    "roles": "translate(e ->> 'roles', '[]\"', '')",
    "use": "CASE WHEN (e -> 'is_default')::boolean THEN 'default ' ELSE '' END || (e ->> 'use')",
}


def _as_text(column: str, parts: Sequence[str]) -> str:
    cells = ", ".join(_WRITTEN.get(part, f"replace(coalesce(e ->> '{part}', ''), '|', '\\|')") for part in parts)
    return f"""(SELECT string_agg(regexp_replace(concat_ws(' | ', {cells}), '( \\| )+$', ''), chr(10) ORDER BY place)
                FROM jsonb_array_elements(r.{column}) WITH ORDINALITY entries (e, place))"""


PEOPLE_SQL, ADDRESSES_SQL = _as_text("people", _PERSON), _as_text("addresses", _ADDRESS)


def _lines(text: str, parts: Sequence[str]) -> Iterator[dict[str, Any]]:
    for line in filter(str.strip, text.splitlines()):
        cells = (cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line, maxsplit=len(parts) - 1))
        yield {part: cell for part, cell in zip(parts, cells, strict=False) if cell}


def read_people(text: str) -> list[dict[str, Any]]:
    return [
        each | {"roles": re.findall(r"\w+", each.get("roles", "").lower().replace("goods in", "goods_in"))}
        for each in _lines(text, _PERSON)
    ]


def read_addresses(text: str) -> list[dict[str, Any]]:
    addresses = list(_lines(text, _ADDRESS))
    for each in addresses:
        use = each.get("use", "").lower()
        each |= {"is_default": use.startswith("default"), "use": use.removeprefix("default").strip() or "delivery"}
    return addresses
