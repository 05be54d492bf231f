from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import View
from services.tools.tool import Kind, tool
from workspaces.agent_controls.outgoing_text import doubtful_on_invoice
from workspaces.invoicing.schemas import InvoiceId


class AgentDestinations(View):
    destinations: list[str]


@tool(Permission.INVOICES_READ, Kind.READ, pages_only=True)
async def check_agent_text(ctx: Context, args: InvoiceId) -> AgentDestinations:
    """List the bank accounts and links on an invoice that a limited agent wrote and no person has approved.

    Example: checkAgentText({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return AgentDestinations(destinations=await doubtful_on_invoice(ctx, args.invoice_id))
