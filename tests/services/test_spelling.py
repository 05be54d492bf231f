"""One idea has one spelling in every tool, and every spelling that was released still works."""

import json
from collections import defaultdict
from pathlib import Path

import pytest
from pydantic import ValidationError

from services.tools.spelling import accepted_fields, spellings_of
from services.tools.tool import IDEMPOTENCY_KEY, CoreTool
from tests.support.books import customer, untaxed
from tests.support.registry import CALLABLE, TOOLS

# The spelling to use, and those that a tool must not list in its place. docs/mcp.md has the same table.
NAMES = {
    "date": "as_at as_of at on day invoice_date order_date quote_date bill_date payment_date entry_date",
    "date_from": "from_date start since after",
    "date_to": "to_date end until",
    "due_date": "due due_on",
    "expected_date": "expected_close expected_on",
    "account": "code account_code account_id",
    "contact_id": "customer_id supplier_id vendor_id party_id",
    "contact_name": "customer supplier customer_name supplier_name",
    "member": "person user user_id person_id",
    "app": "slug app_slug",
    "query": "q search search_text term keywords",
    "status": "show state",
    "type": "kind document_type invoice_type",
    "include_archived": "show_archived with_archived include_inactive",
    "active": "enabled running is_active",
    "notes": "note memo comment comments narration remarks",
    "reason": "loss_reason decline_reason void_reason",
    "lines": "parts items line_items",
    "allocations": "invoices",
    "quantity": "qty",
    "tax_rate": "rate vat_rate",
    "currency": "bank_currency currency_code",
    "frequency": "repeat every",
    "order_by": "sort sort_by oldest_first newest_first descending",
    "group_by": "by split_by",
    "totals": "with_totals include_totals",
    "limit": "page_size per_page max_results",
    "cursor": "offset page_token",
    "content_base64": "image_base64 file_base64 base64",
    "preview": "dry_run",
}
VALUES = {"overdue": "late", "member": "person", "void": "voided", "purchase_invoice": "bill", "sales": "sale"}
# These look like another spelling, and are another idea.
OTHER_IDEAS = {
    "undoCalls.since": "An instant, not a day.",
    "undoCalls.until": "An instant, not a day.",
    "deleteWorkspace.slug": "The workspace's, typed to confirm.",
    "updateContact.account_code": "The contact's own, not that of an account in the books.",
    "reconcileLines.lines.parts": "A suggestion is passed on as it came, and `lines` here are the statement's.",
    "reconcileLines.lines.invoices": "A suggestion is passed on as it came.",
}


def arguments_in(schema, path):
    for name, inner in schema.get("properties", {}).items():
        yield f"{path}.{name}", name, inner
        yield from arguments_in(inner.get("items", inner), f"{path}.{name}")


LISTED = [argument for tool in CALLABLE for argument in arguments_in(tool.input_schema, tool.name)]


def test_no_tool_lists_another_spelling_of_a_common_idea():
    names, values = (
        {other: one for one, others in table.items() for other in others.split()} for table in (NAMES, VALUES)
    )
    wrong = {path: names[name] for path, name, _ in LISTED if name in names}
    for path, _, schema in LISTED:
        wrong |= {
            f"{path}={each}": values[each] for each in schema.get("items", schema).get("enum", ()) if each in values
        }
    assert {path: name for path, name in wrong.items() if path not in OTHER_IDEAS} == {}, (
        "Use these spellings. If the present one was released, keep it with `renamed` from services/tools/spelling.py."
    )
    assert OTHER_IDEAS.keys() <= wrong.keys()


def test_a_common_name_always_takes_the_same_kind_of_value():
    kinds = defaultdict(set)
    for _, name, schema in LISTED:
        kinds[name].add((schema.get("type"), schema.get("format")))
    for name in (
        "date",
        "date_from",
        "date_to",
        "due_date",
        "account",
        "notes",
        "active",
        "archived",
        "lines",
        "cursor",
    ):
        assert len(kinds[name]) == 1, (name, kinds[name])


def models_in(annotation):
    if hasattr(annotation, "model_fields"):
        yield annotation
        inner = [field.annotation for field in annotation.model_fields.values()]
    else:
        inner = getattr(annotation, "__args__", ())
    for each in inner:
        yield from models_in(each)


def test_a_renamed_field_keeps_its_own_name_and_takes_no_other_fields():
    for model in {each for tool in CALLABLE if isinstance(tool, CoreTool) for each in models_in(tool.args)}:
        spellings = [spellings_of(name, field) for name, field in model.model_fields.items()]
        own_names = [field.alias or name for name, field in model.model_fields.items()]
        assert [each[-1] for each in spellings] == own_names, model
        assert sum(map(len, spellings)) == len(accepted_fields(model)), model


def test_every_released_argument_and_choice_is_still_taken():
    released = json.loads((Path(__file__).parents[1] / "tradehall/released/arguments.json").read_text())
    lost = []
    for name, paths in released.items():
        for path in paths.split() if isinstance(TOOLS[name], CoreTool) else ():
            place, is_choice, choices = path.partition("=")
            for value in choices.split("|") if is_choice else ["x"]:
                for step in reversed(place.split(".")):
                    value = {step.removesuffix("[]"): [value] if step.endswith("[]") else value}
                try:
                    TOOLS[name].args.model_validate(value)
                except ValidationError as error:
                    refused = {"extra_forbidden", *(("enum", "literal_error") if is_choice else ())}
                    lost += [(name, value) for each in error.errors() if each["type"] in refused]
    assert (lost, len(released) > 200) == ([], True)


async def test_both_spellings_make_the_same_call_and_a_refusal_uses_the_callers(business, owner):
    invoice = {
        "type": "sales_invoice",
        "contact_id": await customer(owner),
        "lines": [untaxed(5)],
        IDEMPOTENCY_KEY: "k",
    }
    made = await owner.call("createInvoice", **invoice, date="2026-03-04")
    assert (made["invoice_date"], await owner.call("createInvoice", **invoice, invoice_date="2026-03-04")) == (
        "2026-03-04",
        made,
    )
    of_that_day = [{"field": "date", "op": "eq", "value": "2026-03-04"}]
    for filters in ([], of_that_day):
        found = await owner.call("searchInvoices", filters=filters, order_by=["-date"], fields=["date"])
        assert found["items"] == [{"invoice_date": "2026-03-04"}]
    twice = await owner.refused(
        "invalid_input", "createInvoice", **invoice, date="2026-03-04", invoice_date="2026-03-05"
    )
    assert "invoice_date: This is given twice. It is another name for date." in twice.message

    deal = await owner.call("createDeal", title="Fit-out", expected_date="2030-01-01")
    deal_id, expected = {"deal_id": deal["deal_id"]}, deal["expected_close"]
    cleared = await owner.call("moveDeal", **deal_id, clear=["expected_date"])
    assert (expected, cleared["expected_close"]) == ("2030-01-01", None)
    assert "'expected_date'" in (await owner.refused("invalid_input", "moveDeal", **deal_id, clear=["x"])).message
    for member, given, named in (
        (owner, {"stage": "lost"}, "reason"),
        (owner.in_person, {"stage": "lost"}, "loss_reason"),
        (owner, {"stage": "won", "loss_reason": "Price"}, "loss_reason"),
        (owner.in_person, {"stage": "won", "reason": "Price"}, "reason"),
    ):
        refusal = await member.refused("invalid_input", "moveDeal", **deal_id, **given)
        assert (refusal.fields[0].field, refusal.message.partition(":")[0]) == (named, named)
    for member, named in ((owner, "notes"), (owner.in_person, "memo")):
        assert (await member.refused("invalid_input", "postJournal")).fields[0].field == named

    await owner.in_person.refused("invalid_input", "setLogo", content_base64="bm90IGEgbG9nbw==")
    [(kept,)] = await business.sql("SELECT arguments FROM audit_details ORDER BY id DESC LIMIT 1")
    assert "16 bytes" in kept


@pytest.mark.parametrize("search", ["searchContacts", "searchItems"])
async def test_a_search_includes_the_archived_when_asked(owner, search):
    for name, archived in (("Oak", False), ("Oak old", True)):
        await owner.call("archiveContact", contact_id=await customer(owner, name), archived=archived)
        item = await owner.call("createItem", sku=name.replace(" ", "-"), name=name)
        await owner.call("updateItem", item_id=item["item_id"], archived=archived)
    only_archived = {"archived": True} if search == "searchContacts" else {"show": "archived"}
    for query in ("oak", None):
        for given, names in (
            ({}, ["Oak"]),
            ({"include_archived": True}, ["Oak", "Oak old"]),
            (only_archived, ["Oak old"]),
        ):
            assert [each["name"] for each in (await owner.call(search, query=query, **given))["items"]] == names
