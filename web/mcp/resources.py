"""Documents and reports that a client can attach. Each is a read tool's result, authorised and audited as such."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

import mcp_types as types
from mcp.shared.exceptions import MCPError
from mcp.shared.uri_template import UriTemplate

from services.base.refusals import InvalidInput, NotFound, NotPermitted
from services.calls.access import may_call
from services.calls.pipeline import call_tool, limit_rate
from services.identity.caller import Caller, ViewUse
from services.tools.runtime import Runtime
from web.mcp.results import refusing_as_error
from web.mcp.views import list_views, read_view

_JSON = "application/json"


@dataclass(frozen=True, slots=True)
class Attachable:
    title: str
    tool: str
    template: UriTemplate

    @property
    def plain_uri(self) -> str | None:
        """Its address with every argument left out, if it needs none."""
        needs_none = set(self.template.variable_names) <= self.template.query_variable_names
        return self.template.expand({}) if needs_none else None


_ATTACHABLES = [
    Attachable(title, tool, UriTemplate.parse(f"tradehall://{path}"))
    for title, tool, path in [
        ("Today's briefing", "getBriefing", "reports/briefing"),
        ("Accounting summary", "getAccountingSummary", "reports/summary{?date_from,date_to}"),
        ("Profit and loss", "getProfitAndLoss", "reports/profit-and-loss{?date_from,date_to}"),
        ("Balance sheet", "getBalanceSheet", "reports/balance-sheet{?date}"),
        ("Trial balance", "getTrialBalance", "reports/trial-balance{?date}"),
        ("Aged balances", "getAgedBalances", "reports/aged{?side,date,contact_id,limit,cursor}"),
        ("Tax report", "getTaxReport", "reports/tax{?date_from,date_to}"),
        ("Stock valuation", "getStockValuation", "reports/stock{?as_at}"),
        ("Pipeline", "getPipelineReport", "reports/pipeline"),
        ("Chart of accounts", "listAccounts", "ledger/accounts"),
        ("General ledger", "getGeneralLedger", "ledger/accounts/{account}{?date_from,date_to,limit,cursor}"),
        ("Invoice, bill or credit note", "getInvoice", "invoices/{invoice_id}"),
        ("Payment", "getPayment", "payments/{payment_id}"),
        ("Deal", "examineDeal", "deals/{deal_id}"),
        ("Item", "examineItem", "items/{item_id}"),
        ("Contact", "examineContact", "contacts/{contact_id}"),
    ]
]


async def list_resources(runtime: Runtime, caller: Caller) -> types.ListResourcesResult:
    offered = await _offered(runtime, caller)
    plain = [types.Resource(uri=uri, **_described(runtime, one)) for one in offered if (uri := one.plain_uri)]
    return types.ListResourcesResult(resources=plain + await list_views(runtime, caller))


async def list_templates(runtime: Runtime, caller: Caller) -> types.ListResourceTemplatesResult:
    templates = [
        types.ResourceTemplate(uri_template=str(one.template), **_described(runtime, one))
        for one in await _offered(runtime, caller)
        if one.template.variable_names
    ]
    return types.ListResourceTemplatesResult(resource_templates=templates)


async def read_resource(
    runtime: Runtime, caller: Caller, uri: str, capabilities: Mapping[str, Any] | None
) -> types.ReadResourceResult:
    with refusing_as_error():
        try:
            if uri.startswith("ui://"):
                return types.ReadResourceResult(contents=[await read_view(runtime, caller, uri, capabilities)])
            tool, arguments = _call_for(uri)
            if caller.views == ViewUse.SHOWN:
                raise NotPermitted(
                    "This connection shows views of apps, which could read any resource that it can.",
                    next_step=f"Call {tool} instead, through readTool if it is not in your list.",
                )
            outcome = await call_tool(runtime, caller, tool, arguments)
        except (NotFound, InvalidInput) as refusal:
            raise MCPError(types.INVALID_PARAMS, refusal.message, refusal.describe() | {"uri": uri}) from None
    contents = types.TextResourceContents(uri=uri, mime_type=_JSON, text=(outcome.body or b"").decode())
    return types.ReadResourceResult(contents=[contents])


def _call_for(uri: str) -> tuple[str, dict[str, Any]]:
    address, _, query = uri.partition("?")
    for one in _ATTACHABLES:
        if (in_path := one.template.match(address)) is not None:
            # The tool checks the query, since a misspelt date must not quietly give another period's figures.
            return one.tool, dict(parse_qsl(query)) | in_path
    raise NotFound("There is no such resource. List the resources and their templates to see what there is.")


async def _offered(runtime: Runtime, caller: Caller) -> list[Attachable]:
    with refusing_as_error():
        await limit_rate(runtime, caller)
    if caller.views == ViewUse.SHOWN:
        return []
    return [one for one in _ATTACHABLES if may_call(caller, runtime.tools[one.tool])]


def _described(runtime: Runtime, one: Attachable) -> dict[str, Any]:
    description = runtime.tools[one.tool].description.partition(". ")[0].partition("\n")[0].removesuffix(".") + "."
    return {"name": one.tool, "title": one.title, "description": description, "mime_type": _JSON}
