"""An agent's new supplier is added at once, and only the bank details wait."""

import asyncio
import base64
from uuid import UUID

import pytest

from tests.support.agent_controls import approve, held, on_preset, reject, undo
from tests.support.books import approved, untaxed

IBAN = "GB33BUKB20201555555555"
SUPPLIER = {"name": "Potter", "email": "a@potter.example", "bank_account": IBAN, "tags": ["clay"]}


async def accounts(business):
    return [row["bank_account"] for row in await business.sql("SELECT bank_account FROM contacts")]


def approval_of(added):
    return UUID(added["pending_approval"]["approval_id"])


@pytest.mark.parametrize("preset", ["none", "cautious"])
async def test_the_contact_is_there_at_once_and_a_repeat_holds_nothing_more(business, owner, preset):
    agent = await on_preset(owner, preset)
    added, *repeats = await asyncio.gather(
        *(agent.call("createContact", **SUPPLIER, idempotency_key="k") for _ in "abc")
    )
    approval_id, url = approval_of(added), added["pending_approval"]["url"]
    assert (repeats, added["bank_account"], added["tags"]) == ([added, added], None, ["clay"])
    assert url == f"{business.workspace.address}/approvals/{approval_id}"
    assert url in added["warnings"][0]
    assert await held(agent, "updateContact", contact_id=added["contact_id"], bank_account=IBAN) == approval_id
    assert (len(await business.sql("SELECT FROM held_calls")), await accounts(business)) == (1, [None])
    assert IBAN in str(await owner.in_person.call("getApproval", approval_id=approval_id))

    await approved(owner, untaxed(40), type="purchase_invoice", contact_id=added["contact_id"])
    assert (await approve(business, approval_id))["outcome"] == "ok"
    assert await agent.call("createContact", **SUPPLIER, idempotency_key="k") == added
    assert (await accounts(business), await business.breaches()) == ([IBAN], [])


async def test_rejected_or_undone_details_are_never_saved(business, owner):
    added = await owner.call("createContact", **SUPPLIER)
    await reject(business, approval_of(added))
    await owner.refused("not_permitted", "updateContact", contact_id=added["contact_id"], bank_account=IBAN)

    other = await owner.call("createContact", name="Glazier", bank_account=IBAN)
    await undo(owner, "createContact")
    assert (await approve(business, approval_of(other)))["outcome"] == "conflict"
    await undo(owner, "undoCalls")
    assert await accounts(business) == [None, None]


async def test_a_plan_or_a_contact_that_must_wait_anyway_waits_whole(business, owner):
    plan = await held(owner, "runPlan", steps=[{"tool": "createContact", "arguments": SUPPLIER}])
    await owner.in_person.call("setHeldTools", tools=["createContact"])
    single = await held(owner, "createContact", name="Glazier", bank_account=IBAN)
    assert (len(await business.sql("SELECT FROM held_calls")), await accounts(business)) == (2, [])
    assert [(await approve(business, each))["outcome"] for each in (plan, single)] == ["ok", "ok"]
    assert (await owner.in_person.call("createContact", name="Joiner", bank_account=IBAN))["pending_approval"] is None
    assert await accounts(business) == [IBAN] * 3


async def test_an_import_cannot_fill_in_the_details_that_wait(business, owner):
    await owner.call("createContact", **SUPPLIER)
    for rows in (f"Potter,a@potter.example,{IBAN}", f"Glazier,a@glazier.example,{IBAN}"):
        content = base64.b64encode(f"Name,Email,IBAN\n{rows}\n".encode()).decode()
        await held(owner, "importContacts", filename="a.csv", content_base64=content, update_known=True, confirm=True)
    each = {"tool": "createContact", "arguments": {"name": "{{row.name}}", "bank_account": IBAN}}
    await held(owner, "runPlan", steps=[each | {"for_each": {"rows": [{"name": "Joiner"}]}}])
    assert await accounts(business) == [None]
