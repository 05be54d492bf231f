from fastapi import FastAPI
from fastapi.responses import JSONResponse

from services.audit.chain import published
from services.audit.keys import audit_keys
from services.tools.runtime import Runtime

KEY_PATH = "/.well-known/tradehall-audit-key"


def install(site: FastAPI) -> None:
    runtime: Runtime = site.state.runtime

    @site.get(KEY_PATH)
    async def audit_key() -> JSONResponse:
        async with runtime.database.transaction() as db:
            return JSONResponse(published(await audit_keys(db, runtime.vault)))
