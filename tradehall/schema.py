"""Whether this release can work on the schema that it finds."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

import migrations
from services.db.transaction import Row
from tradehall.problems import SetupProblem

Fetch = Callable[[str], Awaitable[Sequence[Row]]]
MIGRATIONS = Path(migrations.__file__).parent
# Revisions are numbered in order. Asking Alembic would add its import to every start.
OWN_REVISION = max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9][0-9][0-9][0-9]_*.py"))


async def is_behind(fetch: Fetch) -> bool:
    """Whether the schema needs migrating. One that has moved on too far for this release is refused."""
    [known] = await fetch("SELECT to_regproc('schema_revisions') IS NOT NULL")
    if not known[0]:
        return True
    [(present, oldest)] = await fetch("SELECT present, oldest FROM schema_revisions()")
    if oldest > OWN_REVISION:
        raise SetupProblem(
            f"The database was migrated by a later release, to revision {present}, which this one (revision "
            f"{OWN_REVISION}) cannot serve. Upgrade Tradehall."
        )
    return bool(present < OWN_REVISION)
