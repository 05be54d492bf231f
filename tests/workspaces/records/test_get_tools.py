"""Every record type has a get tool, which answers in the same way."""

from services.base.ids import new_id
from tests.support.examples.records import RECORDS
from tests.support.examples.scene import open_scene
from tests.support.registry import RECORD_TYPES, TOOLS


async def test_an_agent_reads_a_record_of_every_type_by_its_id(runtime):
    async with open_scene(runtime) as scene:
        owner, read = scene.business.owner, {}
        for name, kind in RECORD_TYPES.items():
            tool, record_id = TOOLS[kind.get_tool], await RECORDS[name](scene)
            assert (tool.name[:3], tool.permission, tool.people_only, tool.pages_only) == (
                "get",
                kind.read,
                False,
                False,
            )
            await owner.call("setRecordFields", record_id=record_id, tags=[name])
            read[name] = await owner.call(tool.name, **{kind.id_argument: record_id})
            assert (read[name][kind.id_argument], read[name]["tags"]) == (record_id, [name])
            await owner.refused("not_found", tool.name, **{kind.id_argument: str(new_id())})
        # Journal entries and bank transactions share a table, but not their permissions.
        await owner.refused("not_found", "getBankTransaction", entry_id=read["journal"]["entry_id"])
    assert scene.mark in read["follow_up"]["title"]
    assert all(read[name]["lines"][0]["quantity"] > 0 for name in ("quote", "recurring_invoice", "stock_movement"))
