"""Credits come in, or a budget is raised, while an alert about them is being decided."""

from services.billing.alerts import alert_on_budgets, alert_on_low_balance
from services.calls.backlog import drain_backlog
from tests.support.credits import grant, mail_subjects, spend
from tests.support.races import interleave


async def in_transaction(business, alert, *arguments):
    async with business.transaction() as db:
        await alert(db, business.workspace, *arguments)


async def test_credits_that_come_in_meanwhile_do_not_use_up_the_next_alert(business, owner):
    await grant(business, 5)
    await interleave(in_transaction(business, alert_on_low_balance), grant(business, 995), after="FROM credit_lots")
    assert await mail_subjects(business) == []
    await spend(business, await owner.in_person.caller(), 900)
    assert await mail_subjects(business) == ["credits are running low"]


async def test_a_budget_that_is_raised_meanwhile_is_not_called_used_up(business, owner):
    person = await owner.in_person.caller()
    await grant(business, 1000)
    await spend(business, person, 10)
    await drain_backlog(business.runtime, business.workspace.id)
    await owner.in_person.call("setBudget", period="day", credits=10)
    raising = owner.in_person.call("setBudget", period="day", credits=100)
    await interleave(in_transaction(business, alert_on_budgets, set()), raising, after="FROM budgets")
    await spend(business, person, 70)
    assert await mail_subjects(business) == ["the daily budget of the workspace is 80% used"]
