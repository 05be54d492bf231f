"""Run with `python -m marketplace.examples.checker`."""

import re
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp_types import ToolAnnotations
from pydantic import BaseModel, Field

from ..link import Tradehall
from .numbers import Verdict, check_iban, check_vat_number

PAGE = 50
tradehall = Tradehall(Path(__file__).with_name("tradehall-app.json"))
server = MCPServer("checker", log_level="WARNING")
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
Text = Annotated[str, Field(min_length=1, max_length=60, description="Spaces do not matter.")]


class Problem(BaseModel):
    name: str
    field: str
    number: str
    explanation: str
    contact_id: str


class Findings(BaseModel):
    contacts_read: int
    numbers_checked: int
    note: str = "Checked offline, for format and check digits. No tax office or bank was asked."
    problems: list[Problem]
    next_cursor: str | None


@server.tool(name="checkVatNumber", title="Check a VAT number", annotations=READS)
async def vat_number(
    number: Text,
    ctx: Context[Any, Any],
    country: Annotated[
        str | None, Field(pattern="^[A-Za-z]{2}$", description="Two letters, if the number has no prefix.")
    ] = None,
) -> Verdict:
    """Check a VAT number's format and check digits, offline. It cannot tell whether the number is registered."""
    await tradehall.verify(ctx)
    return check_vat_number(number, country)


@server.tool(name="checkIban", title="Check an IBAN", annotations=READS)
async def bank_account(number: Text, ctx: Context[Any, Any]) -> Verdict:
    """Check an IBAN's format and check digits, offline. It cannot tell whether the account exists, or whose it is."""
    await tradehall.verify(ctx)
    return check_iban(number)


@server.tool(name="checkContacts", title="Check your contacts", annotations=READS)
async def contacts(
    ctx: Context[Any, Any],
    query: Annotated[str | None, Field(max_length=200, description="Only contacts whose name has this in it.")] = None,
    cursor: Annotated[str | None, Field(max_length=500, description="To go on: the last result's next cursor.")] = None,
) -> Findings:
    """Check the VAT numbers and IBANs of up to 50 contacts, offline, and list those that cannot be right."""
    call = await tradehall.verify(ctx)
    page = await call.run("searchContacts", query=query, cursor=cursor, limit=PAGE)
    findings = Findings(contacts_read=0, numbers_checked=0, problems=[], next_cursor=page["next_cursor"])
    for item in page["items"]:
        contact = await call.run("getContact", contact_id=item["contact_id"])
        for field, verdict in _verdicts(contact).items():
            findings.numbers_checked += verdict.result != "not_checked"
            if verdict.result == "invalid":
                findings.problems.append(Problem(field=field, **item | dict(verdict)))
        findings.contacts_read += 1
        await ctx.report_progress(findings.contacts_read, len(page["items"]))
    return findings


def _verdicts(contact: dict[str, Any]) -> dict[str, Verdict]:
    verdicts = {}
    if contact["tax_number"]:
        verdicts["VAT number"] = check_vat_number(contact["tax_number"], contact["country"])
    # The field may hold a sort code and an account number instead.
    if re.match(r"[A-Za-z]{2} ?\d{2}", contact["bank_account"] or ""):
        verdicts["IBAN"] = check_iban(contact["bank_account"])
    return verdicts


if __name__ == "__main__":
    tradehall.serve(server)
