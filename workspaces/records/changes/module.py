from services.records.tables import Role, TableRule, Treatment
from services.tools.module import Expiry, Module
from workspaces.records.changes.models import KEPT_DAYS
from workspaces.records.changes.tools import list_changes

MODULE = Module(
    title="Changes",
    tools=[list_changes],
    tables=[TableRule("record_changes", Role.RUNNING, archive=Treatment.LEFT_OUT)],
    expiring=[Expiry("changes to records", "record_changes", "at", f"{KEPT_DAYS + 1} days")],
)
