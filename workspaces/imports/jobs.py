"""Previewing or importing an uploaded file in the background, and discarding it."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from redis import RedisError

from services.base.jsonio import dumps, loads
from services.base.refusals import Conflict, Refusal, Unavailable
from services.calls.pipeline import attempt
from services.identity.authenticate import caller_for_person, find_workspace
from services.identity.caller import Channel
from services.tools.call import Call, Dialogue
from services.tools.module import Job
from services.tools.runtime import Runtime
from services.tools.tool import CoreTool
from workspaces.imports.job_names import progress_key
from workspaces.imports.models import Upload
from workspaces.imports.schemas import FileKind, Imported
from workspaces.imports.tools.files import (
    import_bank_statement,
    import_contacts,
    import_prices,
    import_records,
    import_supplier_prices,
)

_TOOLS: dict[str, CoreTool[Any, Imported]] = {
    FileKind.CONTACTS: import_contacts,
    FileKind.STATEMENT: import_bank_statement,
    FileKind.SUPPLIER_PRICES: import_supplier_prices,
    FileKind.PRICES: import_prices,
}


async def run_upload(runtime: Runtime, job: Job) -> None:
    async with runtime.database.transaction(job.workspace_id) as db:
        upload = await db.get(Upload, UUID(job.payload["upload_id"]))
    if upload is None or upload.run != job.payload["run"] or upload.result or upload.refusal:
        return
    try:
        if job.attempt > 3:
            raise Conflict("This took too long, or was interrupted. See the list of imports, then try a smaller file.")
        outcome, column = await _call(runtime, upload), "result"
    except Unavailable:
        raise
    except Refusal as refusal:
        outcome, column = refusal.describe() | {"sentence": refusal.sentence}, "refusal"
    async with runtime.database.transaction(job.workspace_id) as db:
        await db.execute(
            f"""UPDATE import_uploads SET {column} = $3::text::jsonb,
                       content_base64 = CASE WHEN NOT $4 THEN content_base64 END WHERE id = $1 AND run = $2""",
            upload.id,
            upload.run,
            dumps(outcome).decode(),
            bool(outcome.get("confirmed")),
        )


async def _call(runtime: Runtime, upload: Upload) -> dict[str, Any]:
    """As the person who sent the file, with their rights as they are now."""

    async def report(done: float, total: float | None, message: str | None) -> None:
        with suppress(RedisError):
            await runtime.redis.set(progress_key(upload.id, upload.run), int(100 * done / (total or 1)), ex=600)

    workspace = await find_workspace(runtime.database, runtime.settings, upload.workspace_id)
    caller = await caller_for_person(
        runtime.database, runtime.settings, workspace.slug, upload.person_id, Channel.BROWSER
    )
    arguments = upload.options | {"filename": upload.filename, "content_base64": upload.content_base64}
    if upload.kind not in _TOOLS:
        arguments["kind"] = upload.kind
    if arguments.get("confirm"):
        arguments["idempotency_key"] = f"upload {upload.id}"
    else:
        arguments.setdefault("from_row", 1)
    call = Call(caller, _TOOLS.get(upload.kind, import_records), arguments, Dialogue(progress=report))
    if isinstance(outcome := await attempt(runtime, call), Refusal):
        raise outcome
    result: dict[str, Any] = loads(outcome.body or b"")
    return result


async def discard_upload(runtime: Runtime, job: Job) -> None:
    async with runtime.database.transaction(job.workspace_id) as db:
        await db.execute("DELETE FROM import_uploads WHERE id = $1", UUID(job.payload["upload_id"]))
