"""Deleting the fields that were retired 30 days ago, with their values."""

from services.tools.runtime import Runtime


async def delete_expired_fields(runtime: Runtime, batch: int = 5000) -> None:
    """One field can have millions of values, so each batch commits alone."""
    deleted = batch
    while deleted == batch:
        [(deleted,)] = await runtime.database.fetch("SELECT delete_expired_app_values($1)", batch)
