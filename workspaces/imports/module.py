from uuid import UUID

from services.calls.erasing import erase_calls
from services.records.tables import Role, TableRule, Treatment
from services.tools.context import Context
from services.tools.module import Module
from services.tools.tool import Tool
from workspaces.imports import jobs
from workspaces.imports.job_names import DISCARD_JOB, RUN_JOB
from workspaces.imports.tools import uploads
from workspaces.imports.tools.files import (
    import_bank_statement,
    import_contacts,
    import_prices,
    import_records,
    import_supplier_prices,
)
from workspaces.imports.tools.undo import withdraw_import

_IMPORTING: list[Tool] = [import_contacts, import_bank_statement, import_records, import_supplier_prices, import_prices]


async def erase_contact(ctx: Context, contact_id: UUID) -> None:
    """Any file may name them, so every one that is still kept goes: uploads, and those of held calls."""
    await ctx.db.execute("DELETE FROM import_uploads")
    await ctx.db.execute("DELETE FROM imported_records WHERE record_id = $1", contact_id)
    calls = await ctx.db.fetch(
        "SELECT id FROM held_calls WHERE tool = ANY ($1) AND request IS NOT NULL", [tool.name for tool in _IMPORTING]
    )
    await erase_calls(ctx.db, [row[0] for row in calls])


MODULE = Module(
    title="Imports",
    tools=[
        *_IMPORTING,
        withdraw_import,
        uploads.upload_import,
        uploads.run_import,
        uploads.get_import,
        uploads.list_imports,
    ],
    jobs={RUN_JOB: jobs.run_upload, DISCARD_JOB: jobs.discard_upload},
    erase_contact=erase_contact,
    tables=[
        TableRule(
            "imports", Role.RECORD, "import", named_by=("filename",), hidden=("habits",), archive=Treatment.LEFT_OUT
        ),
        TableRule("imported_records", archive=Treatment.LEFT_OUT),
        TableRule("import_uploads", archive=Treatment.LEFT_OUT),
    ],
)
