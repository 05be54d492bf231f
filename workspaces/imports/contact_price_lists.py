"""The column of a contact list that names each customer's price list."""

from workspaces.imports.flow import Run
from workspaces.imports.tables import Row

_FIELD = "price_list_id"


async def load_price_lists(run: Run) -> dict[str, str]:
    """The id of each list in use, by its name and by that id. A file without the column costs no query."""
    if _FIELD not in run.table.places:
        return {}
    rows = await run.ctx.db.fetch("SELECT id::text, name FROM price_lists WHERE NOT archived FOR SHARE")
    return {key.casefold(): row["id"] for row in rows for key in row.values()}


def find_price_lists(run: Run, rows: list[Row], known: dict[str, str]) -> None:
    """An unknown list is only a warning, since customers are often brought in before their prices."""
    unknown = []
    for row in rows:
        if _FIELD not in row.values:
            continue
        if found := known.get(row.values.pop(_FIELD).casefold()):
            row.values[_FIELD] = found
        else:
            unknown.append(row.number)
    run.note(unknown, "No price list in use has that name, so it is left out. Add the list, and update these contacts")


async def show_price_lists(run: Run) -> None:
    """Puts the lists' names in the preview, in place of their ids."""
    if _FIELD not in run.table.places:
        return
    names = dict(map(tuple, await run.ctx.db.fetch("SELECT id::text, name FROM price_lists")))
    for shown in run.sample:
        if _FIELD in shown:
            shown["price_list"] = names[shown.pop(_FIELD)]
    for each in (field for difference in run.differences for field in difference.fields if field.field == _FIELD):
        each.field, each.was, each.now = "price_list", names.get(each.was, ""), names.get(each.now, "")
