"""The prices of customers' price lists. A row adds or replaces one, and none is removed."""

import asyncio
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from sqlmodel import col, select

from services.base.refusals import InvalidInput
from services.calls.steps import run_step, tentatively
from services.tools.validation import validate
from workspaces.imports.flow import Run
from workspaces.imports.rows import open_table, take_rows, with_figures
from workspaces.imports.schemas import Difference, FieldDifference, ImportPrices
from workspaces.imports.supplier_columns import BARCODE
from workspaces.imports.tables import Layout, Row
from workspaces.imports.updates import shown_text
from workspaces.items.price_lists.models import PriceList
from workspaces.items.price_lists.queries import stored_rules
from workspaces.items.price_lists.rules import Rule, Scope
from workspaces.items.price_lists.saving import checked_rule
from workspaces.items.price_lists.schemas import MAX_PRICES, PriceInput
from workspaces.items.price_lists.tools import save_price_list
from workspaces.items.queries import ids_by_code

LAYOUT = Layout(
    fields={
        "price_list": "Price list name,List,Price level",
        "currency": "",
        "list_valid_from": "",
        "list_valid_until": "",
        "sku": "Item code,Product code,Code,Item number,Part number,Artikelnummer",
        "barcode": BARCODE,
        "item_name": "Name,Item,Product,Product name,Description",
        "category": "Product category,Item group",
        "min_quantity": "Minimum quantity,Min qty,From quantity,Quantity,Qty",
        "price": "Fixed price,Unit price,Sales price,Rate,Preis",
        "discount_percent": "Discount,Percent off,Rabatt",
        "date_from": "Valid from,Start date,First day,From",
        "date_to": "Valid until,Valid to,End date,Last day,Until,To",
    },
    required=[("price", "discount_percent")],
    max_rows=MAX_PRICES,
    dates=["date_from", "date_to", "list_valid_from", "list_valid_until"],
    amounts=["price"],
    factors=["min_quantity", "discount_percent"],
)
# A new list's id is another on each run, and the preview's digest must not be.
_NEW = UUID(int=0)
_MOST_LISTS = 100


async def bring_prices(run: Run, data: bytes, args: ImportPrices) -> None:
    ctx = run.ctx
    await open_table(run, data, args)
    query = select(PriceList).where(col(PriceList.archived).is_(False)).order_by(col(PriceList.id))
    lists = {each.name.casefold(): each for each in await ctx.db.all(query.with_for_update(key_share=True))}
    chosen = await ctx.load(PriceList, args.price_list_id, "price list") if args.price_list_id else None
    if chosen and chosen.archived:
        raise InvalidInput.at("price_list_id", f"{chosen.name} is archived. Restore it first.")
    name = chosen.name if chosen else args.name
    if not name and "price_list" not in run.table.places:
        run.problem(None, None, "Name the price list that these prices are for.")
        return
    rows = await asyncio.to_thread(take_rows, run, len(run.table.lines))
    if name and len({row.values.get("price_list", "").casefold() for row in rows} - {""}) > 1:
        run.problem(None, None, "The file has several price lists. Choose none, and each row goes to its own.")
        return
    by_list: dict[str, list[Row]] = {}
    for row in rows:
        if its_name := name or row.values.get("price_list"):
            row.values["price_list"] = its_name
            by_list.setdefault(its_name.casefold(), []).append(row)
        else:
            run.problem(row, "price_list", "Name the price list that this price is for.")
    if len(by_list) > _MOST_LISTS:
        run.problem(None, None, f"One file can fill {_MOST_LISTS} price lists. Split it.")
        return
    currencies = {key: _currency(run, args, lists.get(key), alike) for key, alike in by_list.items()}
    usual = next(iter(currencies.values()), ctx.workspace.currency)
    readable = {row.number for row in await asyncio.to_thread(with_figures, run, rows, args, usual)}
    for key, alike in by_list.items():
        await _fill(run, lists.get(key), currencies[key], [row for row in alike if row.number in readable])


def _currency(run: Run, args: ImportPrices, known: PriceList | None, rows: Sequence[Row]) -> str:
    """That of the list, which each of its rows is then read in."""
    stated = rows[0].values.get("currency", "").upper() or args.currency
    currency = known.currency if known else stated or run.ctx.workspace.currency
    for row in rows:
        if row.values.setdefault("currency", args.currency or currency).upper() != currency:
            run.problem(row, "currency", f"The price list is in {currency}.")
    return currency


async def _fill(run: Run, known: PriceList | None, currency: str, rows: Sequence[Row]) -> None:
    db = run.ctx.db
    stored = {rule.scope: rule for rule in (await stored_rules(db, known.id)).values()} if known else {}
    ids = await ids_by_code(db, [code for row in rows if (code := _code(row))])
    changes, same, first_rows = [], [], dict[Scope, int]()
    for row in rows:
        with run.trying(row):
            rule = _rule(run, row, ids)
            if (first := first_rows.setdefault(rule.scope, row.number)) != row.number:
                raise InvalidInput(f"Row {first} prices this too, at the same quantity and dates. Skip one of them.")
            if fields := _differences(stored.get(rule.scope), rule):
                changes.append(rule._asdict())
                record = _label(row, rule)
                run.differences.append(
                    Difference(row=row.number, record_id=known.id if known else _NEW, record=record, fields=fields)
                )
            else:
                same.append(row.number)
    run.known += len(same)
    run.left_out(same, "the same as what is here")
    if changes:
        which = {"price_list_id": known.id} if known else _new_list(run, rows[0], currency)
        with run.trying(None):
            async with tentatively(run.ctx):
                await run_step(run.ctx, save_price_list, which | {"change_prices": changes})


def _new_list(run: Run, row: Row, currency: str) -> dict[str, Any]:
    run.warnings.append(f"{row.values['price_list'][:100]} is a new price list, in {currency}. No customer has it yet.")
    dates = {name: row.values.get(f"list_{name}") for name in ("valid_from", "valid_until")}
    return {"name": row.values["price_list"], "currency": currency, **dates}


def _code(row: Row) -> str | None:
    return row.values.get("sku") or row.values.get("barcode")


def _rule(run: Run, row: Row, ids: dict[str, UUID]) -> Rule:
    given = {name: row.values.get(name) for name in Rule._fields}
    if code := _code(row):
        if code not in ids:
            raise InvalidInput.at("sku" if "sku" in row.values else "barcode", "No item has this code.")
        # A catalogue gives each item's category too.
        given["category"] = None
    elif "item_name" in row.values:
        raise InvalidInput.at("sku", "Give this item's SKU.")
    elif not given["category"] and given["price"] is not None:
        run.doubt(row, "sku", "With no item or category, everything would have this price. Give one, or keep the row.")
    if given["price"] is not None and not given["discount_percent"]:
        given["discount_percent"] = None
    if 0 < (given["discount_percent"] or 0) < 1:
        run.doubt(row, "discount_percent", "This is under 1%. For a tenth off, write 10. Or keep the row.")
    return checked_rule(validate(PriceInput, given), ids.get(code or ""))


def _differences(was: Rule | None, now: Rule) -> list[FieldDifference]:
    return [
        FieldDifference(field=name, was=shown_text(old), now=shown_text(new))
        for name in ("price", "discount_percent")
        if (old := getattr(was, name, None)) != (new := getattr(now, name))
    ]


def _label(row: Row, rule: Rule) -> str:
    parts = [_code(row) or rule.category or "everything", *[f"{rule.min_quantity:f} or more"] * bool(rule.min_quantity)]
    parts += [f"{word} {day}" for word, day in (("from", rule.date_from), ("until", rule.date_to)) if day]
    return f"{row.values['price_list']}: {', '.join(parts)}"
