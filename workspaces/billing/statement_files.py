"""The statement as a file. In both, each line of spending links to the calls behind it."""

from pathlib import Path
from urllib.parse import urlencode

from services.base.pdf import render_pdf
from services.base.sheets import csv_bytes
from services.identity.caller import Tenant
from workspaces.billing.tools.statement import Statement, StatementLine


def calls_link(workspace: Tenant, statement: Statement, line: StatementLine) -> str:
    query = urlencode({"month": statement.month, "tool": line.tool})
    return f"{workspace.address}/settings/billing/statement/calls?{query}"


def show_quantity(line: StatementLine) -> str:
    """Empty unless the line is a meter's."""
    if line.quantity is None:
        return ""
    free = "all" if line.free_quantity == line.quantity else f"{line.free_quantity:,f}"
    return f"Quantity {line.quantity:,f}" + (f", {free} free" if line.free_quantity else "")


def statement_csv(workspace: Tenant, statement: Statement) -> bytes:
    header = ["Kind", "Date", "Description", "Charges", "Credits", "Calls", "Meter", "Quantity", "Free quantity"]
    rows: list[list[object]] = [
        ["opening", statement.first_day, "Opening balance", "", statement.opening],
        *(["movement", moved.day, moved.description, "", moved.credits] for moved in statement.movements),
        *(
            ["spent", "", line.title, line.charges, -line.credits, calls_link(workspace, statement, line)]
            + ([line.meter, line.quantity, line.free_quantity] if line.meter else [])
            for line in statement.lines
        ),
        ["closing", "", "Closing balance", "", statement.closing],
    ]
    return csv_bytes([header, *(row + [""] * (len(header) - len(row)) for row in rows)])


async def statement_pdf(workspace: Tenant, statement: Statement) -> bytes:
    return await render_pdf(
        workspace.id,
        Path(__file__).with_name("statement.typ"),
        {
            "workspace": workspace.name,
            "month": f"{statement.first_day:%B %Y}",
            "timezone": workspace.timezone,
            "opening": f"{statement.opening:,f}",
            "movements": [
                [f"{moved.day.day} {moved.day:%b}", moved.description, f"{moved.credits:+,f}"]
                for moved in statement.movements
            ],
            "lines": [
                [
                    line.title,
                    show_quantity(line),
                    calls_link(workspace, statement, line),
                    f"{line.charges:,}",
                    f"{-line.credits:,f}",
                ]
                for line in statement.lines
            ],
            "closing": f"{statement.closing:,f}",
        },
    )
