"""Any read returns only the fields that its caller asks for."""

from tests.support.books import approved, untaxed
from tests.support.registry import CALLABLE


async def test_a_client_that_validates_results_gets_only_the_fields_it_asked_for(server, owner):
    invoice = await approved(owner, untaxed(100))
    await owner.in_person.call("saveCustomField", record_type="contact", key="tier", label="Tier", type="text")
    await owner.call("createContact", name="Aaron", custom={"tier": "gold"})
    async with owner.mcp() as client:

        async def read(tool, **arguments):
            return (await client.call_tool(tool, arguments)).structured_content

        one = await read("getInvoice", invoice_id=invoice["number"], fields=["total", "lines.quantity"])
        assert one == {"total": 100, "lines": [{"quantity": 1}]}
        page = await read("searchContacts", limit=1, totals=True, fields="items.name, custom.tier")
        assert page["items"] == [{"name": "Aaron", "custom": {"tier": "gold"}}]
        assert (bool(page["next_cursor"]), page["totals"]) == (True, [{"count": 2}])
        whole = await read("getInvoice", invoice_id=invoice["number"])
        for fields in ([], None):
            assert await read("getInvoice", invoice_id=invoice["number"], fields=fields) == whole
        both = await read("getInvoice", invoice_id=invoice["number"], fields='["lines", "lines.quantity"]')
        assert both == {"lines": whole["lines"]}

    step = {"tool": "searchInvoices", "arguments": {"fields": ["number"]}}
    [done] = (await owner.call("runPlan", steps=[step]))["steps"]
    assert done["result"]["items"] == [{"number": invoice["number"]}]


async def test_a_field_that_the_result_lacks_is_refused_with_those_it_has(owner):
    for fields, said in (
        (["name", "emial"], "fields[1]: The result has no field “emial”. Did you mean email? Known here: contact_id,"),
        (["name.first"], "This field has no parts."),
        ([1], "Give this as text."),
        (["name"] * 101, "at most 100"),
    ):
        assert said in (await owner.refused("invalid_input", "searchContacts", fields=fields)).message
    await owner.refused("invalid_input", "createContact", name="Acme", fields=["name"])


def test_every_read_lists_fields():
    reads = [each for each in CALLABLE if not each.writes and each.output_schema]
    assert [each.name for each in reads if "fields" not in each.input_schema["properties"]] == []
