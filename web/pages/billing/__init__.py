"""A workspace's credits, budgets, plan and statements."""

from fastapi import APIRouter

from services.identity.permissions import Permission
from web.pages.billing import allowances, apps, budgets, overview, plan, statement
from web.pages.kit import Link, Section
from web.pages.shared import InnerPage

LINKS = [Link(Section.WORKSPACE, 70, "Billing", "/settings/billing", "credit-card", Permission.BILLING_READ)]
RECORDS = {
    "allowances": "/settings/billing/allowances",
    "budget": "/settings/billing/budgets",
    "credits": "/settings/billing/statement",
    "plan": "/settings/billing/plan",
    "top_up": "/settings/billing/plan",
}
router = APIRouter()
for part in (overview, budgets, apps, allowances, plan, statement):
    router.include_router(part.router)
PAGES = [
    InnerPage(
        "Allowances", "/settings/billing/allowances", "gauge", "getAllowances", "settings billing storage email limit"
    ),
    InnerPage("Budgets", "/settings/billing/budgets", "wallet", "searchBudgets", "settings billing"),
    InnerPage("Usage caps", "/settings/billing/apps", "gauge", "listUsageCaps", "settings billing apps trial"),
]
