"""Starting while Postgres is down, as every part does after a power cut."""

import asyncio
import sys
import time

import asyncpg

from services.base.settings import Settings
from services.db.database import plain_url
from tradehall.problems import SetupProblem

_WAIT_SECONDS = 60
_PASSING = (
    OSError,
    asyncpg.CannotConnectNowError,
    asyncpg.PostgresConnectionError,
    asyncpg.TargetServerAttributeNotMatched,
)


async def wait_for_postgres(settings: Settings) -> None:
    deadline, told = time.monotonic() + _WAIT_SECONDS, False
    while reason := await _why_not(plain_url(settings.database_url)):
        if time.monotonic() > deadline:
            raise SetupProblem(f"Postgres could not be reached at TRADEHALL_DATABASE_URL: {reason}")
        if not told:
            print(f"Waiting up to {_WAIT_SECONDS} seconds for Postgres: {reason}", file=sys.stderr)
            told = True
        await asyncio.sleep(0.5)


async def _why_not(url: str) -> str | None:
    try:
        await (await asyncpg.connect(url, timeout=5)).close()
    except _PASSING as error:
        return str(error) or "It does not answer."
    except (asyncpg.PostgresError, ValueError):
        pass  # Waiting does not mend a wrong password or URL, and the serving role may be yet to be made.
    return None
