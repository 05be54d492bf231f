from uuid import UUID

from services.db.transaction import Transaction
from services.tools.module import Module
from services.tools.tool import Tool
from workspaces.imports import jobs, uploads
from workspaces.imports.tools import import_bank_statement, import_contacts, import_records
from workspaces.imports.undo import withdraw_import
from workspaces.safety.erasure import erase_calls

_IMPORTING: list[Tool] = [import_contacts, import_bank_statement, import_records]


async def erase_contact(db: Transaction, contact_id: UUID) -> None:
    """Any file may name them, so every one that is still kept goes: uploads, and those of held calls. So do the
    details of calls that show the bank account that they were imported with, as these do not carry their id."""
    await db.execute("DELETE FROM import_uploads")
    calls = await db.fetch(
        """WITH made AS (DELETE FROM imported_records WHERE record_id = $1 RETURNING record_id)
           SELECT d.id FROM made JOIN contacts c ON c.id = made.record_id AND c.bank_account IS NOT NULL
           JOIN audit_details d ON strpos(d.result || d.effects, to_json(c.bank_account)::text) > 0
           UNION SELECT id FROM held_calls WHERE tool = ANY ($2) AND request IS NOT NULL""",
        contact_id,
        [tool.name for tool in _IMPORTING],
    )
    await erase_calls(db, [row[0] for row in calls])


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
    jobs={jobs.RUN_JOB: jobs.run_upload, jobs.DISCARD_JOB: jobs.discard_upload},
    erase_contact=erase_contact,
)
