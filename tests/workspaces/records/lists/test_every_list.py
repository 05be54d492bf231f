"""What must hold of every record type's list, proved by going through the declared fields."""

import datetime as dt

import pytest

from services.calls.pipeline import call_tool
from services.records.fields import FieldType
from tests.support.examples.records import RECORDS
from tests.support.examples.scene import open_scene
from tests.support.lists import walk, where
from tests.support.registry import RECORD_TYPES
from workspaces.records.lists.operators import OPPOSITES, WITH_LIST, WITHOUT_VALUE

LISTED = [name for name, each in RECORD_TYPES.items() if each.search_tool]
# So that a filter on a field that the list hides records by does not widen it.
EVERYTHING = {"reservation": {"include_finished": True}, "follow_up": {"status": "open"}}
SAMPLES = {
    FieldType.TEXT: "GB",
    FieldType.TAGS: "x",
    FieldType.NUMBER: "1",
    FieldType.MONEY: "1",
    FieldType.DATE: "today",
    FieldType.MOMENT: "today",
    FieldType.YES_NO: "true",
    FieldType.REFERENCE: "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10",
}


def as_filter_value(value):
    return value.isoformat() if isinstance(value, dt.date) else str(value[0] if isinstance(value, list) else value)


@pytest.mark.parametrize("name", LISTED)
async def test_every_field_filters_sorts_and_adds_up(runtime, name):
    kind = RECORD_TYPES[name]
    async with open_scene(runtime) as scene:
        made = [await RECORDS[name](scene) for _ in range(3)]
        await scene.do("setRecordFields", record_id=made[1], tags=["wine"], external_id="x-1")
        caller = await scene.owner.caller()

        async def ids(limit=100, **arguments):
            found = await walk(scene.owner, kind.search_tool, limit, **EVERYTHING.get(name, {}), **arguments)
            return [each[kind.id_argument] for each in found]

        every = await ids()
        totals = (await scene.do(kind.search_tool, totals=True))["totals"]
        assert sum(each["count"] for each in totals) == len(every) >= 3
        fields = (await scene.do("describeList", record_type=name))["fields"]
        asked = {"record_type": name, "record_ids": [made[1]], "fields": [each["key"] for each in fields]}
        [known] = (await call_tool(runtime, caller, "describeList", asked)).view.values.values()
        for field in fields:
            key = field["key"]
            for order in (key, f"-{key}"):
                assert await ids(1, order_by=[order]) == (whole := await ids(order_by=[order])), order
                assert sorted(whole) == sorted(every), order
            is_known = known.get(key) not in (None, "", [])
            sample = SAMPLES.get(field["type"]) or next(iter(field["choices"]))
            value = as_filter_value(known[key]) if is_known else sample
            found = {
                op: await ids(
                    filters=[where(key, op, None if op in WITHOUT_VALUE else [value] if op in WITH_LIST else value)]
                )
                for op in field["operators"]
            }
            for op in OPPOSITES.keys() & found.keys():
                assert sorted(found[op] + found[OPPOSITES[op]]) == sorted(every), (key, op)
            for op in (
                found.keys() & {"eq", "in", "gte", "lte", "contains", "starts_with", "not_empty"} if is_known else ()
            ):
                assert made[1] in found[op], (key, op)
            for op in found.keys() & {"gt", "lt"} if is_known else ():
                assert made[1] not in found[op], (key, op)
