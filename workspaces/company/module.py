from services.db.transaction import Transaction
from services.identity.caller import Tenant
from services.records.tables import Loading, Role, TableRule, Treatment
from services.tools.module import Module
from workspaces.company.models import Company
from workspaces.company.tools.details import get_company, update_company
from workspaces.company.tools.logo import get_logo, remove_logo, set_logo
from workspaces.company.tools.series import list_number_series, update_number_series


async def set_up(db: Transaction, workspace: Tenant) -> None:
    await db.add(Company(workspace_id=workspace.id))


MODULE = Module(
    title="Company",
    tools=[get_company, update_company, get_logo, set_logo, remove_logo, list_number_series, update_number_series],
    setup=set_up,
    tables=[
        TableRule(
            "workspaces",
            noun="company",
            running=("tools_version", "event_topics", "agents_paused", "held_tools", "limits_timezone"),
            hidden=("slug",),
            archive=Treatment.LEFT_OUT,
        ),
        TableRule("companies", noun="company details", hidden=("logo_png",), loading=Loading(required=True)),
        TableRule("number_series", Role.RUNNING),
    ],
)
