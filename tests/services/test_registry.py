"""What must hold for every tool, proved by going through the registry."""

import json
import re
from dataclasses import replace
from pathlib import Path

import jsonschema_rs
import pytest

from services.base.refusals import Refusal
from services.calls.pipeline import call_tool
from services.identity.permissions import Permission
from services.identity.roles import BUILT_IN_ROLES
from services.tools import listing
from services.tools.tool import CoreTool, Kind, NoUndo, tool
from services.tools.validation import validate
from tests.support.registry import CALLABLE, TOOLS, example_of
from tradehall.reference import reference


def schemas_in(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for each in inner + [schema[key] for key in ("items", "additionalProperties") if isinstance(schema.get(key), dict)]:
        yield from schemas_in(each)


@pytest.mark.parametrize("name", TOOLS)
def test_the_declaration_is_one_that_every_client_and_model_can_use(name):
    declared = TOOLS[name]
    assert re.fullmatch(r"[a-z][A-Za-z0-9]{2,47}", name)
    assert len(declared.description) <= 2048
    jsonschema_rs.validate(declared.input_schema, example_of(declared))
    if isinstance(declared, CoreTool):
        validate(declared.args, example_of(declared))
    described = declared.description.partition("Example:")[0] + json.dumps(declared.input_schema["properties"])
    siblings = set(re.findall(r"(?<![\w\"])[a-z]+(?:[A-Z][a-z]+)+\b", described))
    assert siblings <= TOOLS.keys()
    if declared.people_only or declared.pages_only or declared.internal:
        return
    for schema in filter(None, (declared.input_schema, declared.output_schema)):
        assert (schema["type"], len(json.dumps(schema, separators=(",", ":"))) < 16 * 1024) == ("object", True)
        for part in schemas_in(schema):
            assert not part.keys() & {"$ref", "$schema", "$defs", "oneOf", "allOf"}
            assert isinstance(part.get("type"), str) or ("anyOf" in part and schema is declared.output_schema), part
            assert part.get("type") != "array" or "items" in part


def test_every_write_declares_its_reversal_or_why_it_has_none():
    for declared in TOOLS.values():
        if isinstance(declared, CoreTool) and declared.writes:
            assert declared.undo.reason if isinstance(declared.undo, NoUndo) else TOOLS[declared.undo].writes
    with pytest.raises(TypeError, match="reverses"):
        tool(Permission.CONTACTS_WRITE, Kind.CREATE)


async def test_no_role_is_listed_a_tool_for_people_and_no_reader_a_write(business, runtime):
    caller = await business.owner.caller()
    for role, permissions in BUILT_IN_ROLES.items():
        permitted = await runtime.tools_for(replace(caller, role=role, role_permissions=permissions))
        listed = listing.listed(permitted, [listing.ALL])
        assert [each.name for each in listed if each.people_only] == []
        if role in ("viewer", "billing_admin"):
            # A tool of an app that only reads can start a job, and whoever started it may stop it.
            assert [each.name for each in listed if each.writes] == ["cancelAppRun"]


async def refusal_of(runtime, caller, declared):
    try:
        await call_tool(runtime, caller, declared.name, example_of(declared))
    except Refusal as refusal:
        return refusal.code
    return None


async def test_every_tool_is_refused_and_audited_without_its_permission(business, runtime):
    person = await business.owner.in_person.caller()
    for declared in CALLABLE:
        others = person.role_permissions - {declared.permission}
        # Every member may read the workspace, so only an app's grant can lack that.
        lacking = replace(person, role_permissions=others, grant=others)
        assert await refusal_of(runtime, lacking, declared) == "not_permitted", declared.name
        assert declared.name not in [each.name for each in await runtime.tools_for(lacking)]
    audited = await business.sql("SELECT tool FROM audit_entries WHERE outcome = 'not_permitted' ORDER BY id")
    assert [row["tool"] for row in audited] == [declared.name for declared in CALLABLE]


async def test_no_token_reaches_a_tool_for_people_and_no_read_only_one_a_write(business, runtime):
    agent = await business.owner.caller()
    for declared in CALLABLE:
        if declared.people_only:
            assert await refusal_of(runtime, agent, declared) == "not_permitted", declared.name
            await business.owner.refused("not_permitted", "runTool", name=declared.name, arguments=example_of(declared))
        if declared.writes:
            assert await refusal_of(runtime, replace(agent, read_only=True), declared) == "not_permitted", declared.name


def test_the_reference_is_up_to_date():
    assert (Path(__file__).parents[2] / "docs/tools.md").read_text() == reference(), "Run `make docs`."
