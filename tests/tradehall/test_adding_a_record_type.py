"""The example in docs/architecture.md works as it is written, with no other edit."""

import base64
import re
import shutil
import zipfile
from io import BytesIO

import pytest

from tests.support.books import customer
from tests.support.browser import signed_in
from tests.support.business import open_business
from tests.support.guides import ROOT, blocks_of
from tests.support.processes import environment_for, start_serving, unused_port
from tradehall.migrate import migrate
from tradehall.wiring import running

PACKAGES = ("tradehall", "web", "marketplace", "workspaces", "services", "migrations")
IMPORTS = {
    "NNNN_visits.py": "from alembic import op\n",
    "models.py": """
from uuid import UUID
from services.db.tables import Record, refers
""",
    "records.py": """
from services.identity.permissions import Permission
from services.records import fields
from services.records.tables import Role, TableRule
from services.records.types import RecordType, Series
""",
    "module.py": """
from uuid import UUID
from services.audit.effects import Effect
from services.tools.context import Context
from services.tools.fields import Args, Text, View
from services.tools.module import Module
from services.tools.tool import Kind, NoUndo, tool
from workspaces.company.numbering import next_number
from workspaces.contacts.queries import read_contact
from workspaces.records.lists.search_tool import search_tool
from workspaces.sales.visits.models import Visit
from workspaces.sales.visits.records import TABLES, VISIT
""",
}


@pytest.fixture
def source(tmp_path):
    for package in PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / package)
    last = max(int(path.name[:4]) for path in (ROOT / "migrations/versions").glob("*.py"))
    [example] = [text for _, text in blocks_of(ROOT / "docs/architecture.md") if text.startswith("# migrations/")]
    _, *parts = re.split(r"^# (\S+\.py)\n", example, flags=re.MULTILINE)
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        path = tmp_path / name.replace("NNNN", f"{last + 1:04}")
        assert not path.exists()
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            IMPORTS[name.rpartition("/")[2]] + text.replace("NNNN", f"{last + 1:04}").replace("MMMM", f"{last:04}")
        )
    return tmp_path


async def test_a_new_record_type_gets_what_every_record_has(own, db, source):
    port = unused_port()
    settings = own.model_copy(update={"url": f"http://127.0.0.1:{port}"})
    await migrate(settings)
    async with running(settings) as runtime:
        business = await open_business(runtime)
        kept, duplicate = await customer(business.owner, "Ann Birch"), await customer(business.owner, "A Birch")
        with_visits = {"PYTHONPATH": str(source), "TRADEHALL_DATABASE_OWNER_URL": own.database_owner_url}
        served = await start_serving(environment_for(settings, **with_visits), "--workers", "1", "--no-jobs", port=port)
        try:
            await served.read_until("is ready")
            async with business.owner.mcp() as agent, signed_in(business.owner) as browser:
                await use_visits(agent, browser, kept, duplicate)
            assert [tuple(row) for row in await business.sql("SELECT report, contact_id::text FROM visits")] == [
                ("", kept)
            ]
            assert await business.sql("SELECT FROM notes") == []
        finally:
            await served.stop()


async def use_visits(agent, browser, kept, duplicate):
    async def call(tool, **arguments):
        result = await agent.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    await call("saveCustomField", record_type="visit", key="miles", label="Miles", type="number")
    extras = {"tags": ["roof"], "custom": {"miles": 12}, "external_id": "crm-1"}
    visit = await call("createVisit", contact_id=duplicate, report="The roof leaks.", **extras)
    assert {"number": "VIS-0001", "version": 1, **extras}.items() <= visit.items()
    assert (await call("getVisit", visit_id="VIS-0001"))["report"] == "The roof leaks."
    await call("addNote", record_id="VIS-0001", text="Bring a ladder.")
    await call(
        "attachFile", record_id=visit["visit_id"], filename="a.txt", content_base64=base64.b64encode(b"a").decode()
    )
    for miles, count in ((10, 1), (12, 0)):
        found = await call(
            "searchVisits", query="roof", filters=[{"field": "custom.miles", "op": "gt", "value": miles}]
        )
        assert len(found["items"]) == count

    assert "The roof leaks." in (await browser.get("/lists/visits")).text
    assert "VIS-0001" in (await browser.get("/export/visits.csv")).text
    assert "VIS-" in (await browser.get("/settings/numbering")).text
    assert "visit.created" in (await browser.get("/settings/webhooks")).text
    archive = zipfile.ZipFile(BytesIO((await browser.post("/settings/export/archive")).content))
    assert any("visits" in name and b"VIS-0001" in archive.read(name) for name in archive.namelist())

    merge = await call("mergeContacts", contact_id=kept, duplicate_id=duplicate, confirm=True)
    assert {"kind": "visits", "count": 1} in merge["moved"]
    assert (await browser.post(f"/contacts/{kept}/erase")).is_success
