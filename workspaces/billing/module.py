from services.billing.models import CreditAccount, Subscription
from services.billing.plans import FREE, give_free_credits
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from services.records.listings import Listing
from services.records.tables import TableRule, Treatment
from services.tools.module import Module
from workspaces.billing.checks import credits_agree
from workspaces.billing.jobs import JOBS, SCHEDULES
from workspaces.billing.metering import after_calls
from workspaces.billing.tools import balance, budgets, keys, purchases, statement, usage


async def open_account(db: Transaction, workspace: Tenant) -> None:
    await db.add(CreditAccount(workspace_id=workspace.id), Subscription(workspace_id=workspace.id, plan=FREE.key))
    await give_free_credits(db)


MODULE = Module(
    title="Credits",
    tools=[
        balance.get_credit_balance,
        usage.get_usage,
        balance.examine_credits,
        statement.get_credit_statement,
        statement.search_charges,
        budgets.search_budgets,
        budgets.set_budget,
        budgets.remove_budget,
        budgets.set_low_balance_alert,
        keys.create_spend_key,
        keys.search_spend_keys,
        keys.revoke_spend_key,
        keys.set_spend_key_budget,
        keys.set_connection_budget,
        purchases.get_plan,
        purchases.buy_credits,
        purchases.choose_plan,
        purchases.change_plan,
        purchases.open_billing_portal,
        purchases.set_top_up,
    ],
    setup=open_account,
    checks=[credits_agree],
    jobs=JOBS,
    schedules=SCHEDULES,
    after_calls=after_calls,
    tables=[
        TableRule("budgets", archive=Treatment.FOR_REFERENCE),
        TableRule("credit_lots", archive=Treatment.FOR_REFERENCE),
        TableRule("credit_entries", archive=Treatment.FOR_REFERENCE),
        TableRule("credit_charges", archive=Treatment.FOR_REFERENCE),
        TableRule("credit_refunds", archive=Treatment.FOR_REFERENCE),
        TableRule("usage_caps", archive=Treatment.FOR_REFERENCE),
        TableRule("meter_months", archive=Treatment.FOR_REFERENCE),
        TableRule("app_trials", archive=Treatment.FOR_REFERENCE),
        TableRule("usage_reports", archive=Treatment.LEFT_OUT),
        TableRule("usage_days", archive=Treatment.FOR_REFERENCE),
    ],
    exports=[Listing("budgets", "searchBudgets"), Listing("charges", "searchCharges")],
)
