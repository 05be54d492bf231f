"""A header with its lines and its contact, and how one of any kind is loaded, saved and shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from operator import attrgetter
from typing import Any, Generic
from uuid import UUID

from services.base.pacing import pace
from services.db.transaction import Transaction
from services.tools.context import not_found
from workspaces.contacts.queries import read_contact
from workspaces.contacts.schemas import ContactView
from workspaces.documents.arithmetic import PricedLine, TaxGroup
from workspaces.documents.kinds import DocumentKind, H
from workspaces.documents.models import DocumentHeader
from workspaces.documents.price_sources import PriceSource
from workspaces.documents.schemas import LineView
from workspaces.ledger.tracking import load_categories


@dataclass(slots=True)
class Document(Generic[H]):
    header: H
    lines: list[PricedLine]
    contact: ContactView | None


def groups_of(header: DocumentHeader) -> list[TaxGroup]:
    # A whole number comes back from JSON as an int.
    amounts = ("rate", "net", "tax", "self_assessed")
    return [TaxGroup(t["tax_type"], t["category"], *(Decimal(t[name]) for name in amounts)) for t in header.taxes]


async def load_document(db: Transaction, kind: DocumentKind[H], record_id: UUID, *, lock: bool = False) -> Document[H]:
    if (header := await db.get(kind.headers, record_id, lock=lock)) is None:
        raise not_found(kind.noun, record_id)
    lines = await load_lines(db, kind, record_id)
    contact = await read_contact(db, header.contact_id, hold=lock) if header.contact_id else None
    return Document(header, lines, contact)


async def load_lines(db: Transaction, kind: DocumentKind[Any], record_id: UUID) -> list[PricedLine]:
    query = f"SELECT {', '.join(kind.line_fields)} FROM {kind.lines.__tablename__} WHERE {kind.key} = $1 ORDER BY line"
    rows, names = await db.fetch(query, record_id), kind.line_fields
    await pace(db.workspace_id, size=sum(len(row["description"]) for row in rows), values=len(rows) * len(names))
    # Python matches these names to the arguments much faster than the rows' own.
    return [PricedLine(**dict(zip(names, row, strict=True))) for row in rows]


def line_rows(kind: DocumentKind[H], header: H, lines: Iterable[PricedLine]) -> list[dict[str, Any]]:
    key, names = {"workspace_id": header.workspace_id, kind.key: header.id}, kind.line_fields
    values = attrgetter(*names)
    return [dict(zip(names, values(line), strict=True), **key) for line in lines]


async def insert_lines(db: Transaction, kind: DocumentKind[H], header: H, lines: Iterable[PricedLine]) -> None:
    await db.insert(kind.lines, line_rows(kind, header, lines))


async def replace_lines(
    db: Transaction, kind: DocumentKind[H], header: H, lines: Sequence[PricedLine], stored: Sequence[PricedLine] = ()
) -> None:
    """Lines that are the same in `stored` are not written again."""
    same = {line.line for line, old in zip(lines, stored, strict=False) if line == old}
    await db.execute(
        f"DELETE FROM {kind.lines.__tablename__} WHERE {kind.key} = $1 AND line <> ALL ($2)", header.id, same
    )
    await insert_lines(db, kind, header, (line for line in lines if line.line not in same))


async def account_codes(db: Transaction, lines: Sequence[PricedLine]) -> dict[UUID | None, str]:
    if not any(line.account_id for line in lines):
        return {}
    return {row["id"]: row["code"] for row in await db.fetch("SELECT id, code FROM accounts")}


async def name_lines(db: Transaction, lines: Sequence[PricedLine], views: Sequence[LineView]) -> None:
    """Give the views of these lines their accounts' codes, their items' SKUs and the names of their tracking."""
    for line, view in zip(lines, views, strict=True):
        if not line.item_id:
            view.price_source = PriceSource.TYPED
    if any(line.tracking for line in lines):
        categories = await load_categories(db)
        for line, view in zip(lines, views, strict=True):
            view.tracking = categories.names(line.tracking)
    if codes := await account_codes(db, lines):
        for line, view in zip(lines, views, strict=True):
            view.account = codes.get(line.account_id)
    if item_ids := [line.item_id for line in lines if line.item_id]:
        rows = await db.fetch("SELECT id, sku FROM items WHERE id = ANY ($1)", item_ids)
        skus = {row["id"]: row["sku"] for row in rows}
        for view in views:
            view.sku = skus.get(view.item_id)


async def line_views(db: Transaction, lines: Sequence[PricedLine]) -> list[LineView]:
    views = [LineView.model_validate(line) for line in lines]
    await name_lines(db, lines, views)
    return views
