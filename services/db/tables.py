"""The shape that tables share. `workspace_id` leads every key, so tables can be distributed on it."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import partial
from inspect import Signature
from typing import Annotated, Any, cast
from uuid import UUID

from sqlalchemy import ARRAY, BigInteger, DateTime, ForeignKeyConstraint, Index, Numeric, Text, Uuid, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlmodel import Field, SQLModel

from services.base import clock
from services.base.ids import new_id

SQLModel.metadata.naming_convention = {
    "ix": "%(table_name)s_%(column_0_N_name)s_idx",
    "uq": "%(table_name)s_%(column_0_N_name)s_key",
    "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
    "pk": "%(table_name)s_pkey",
    "ck": "%(table_name)s_%(constraint_name)s",
}


def _with_signature(factory: Callable[[], Any]) -> Callable[[], Any]:
    """Pydantic asks for a factory's signature for each new row, and working it out costs more than the row."""
    signed: Any = partial(factory)
    signed.__signature__ = Signature()
    return cast(Callable[[], Any], signed)


def column(sql_type: Any, **options: Any) -> Any:
    if "default_factory" in options:
        options["default_factory"] = _with_signature(options["default_factory"])
    return Field(sa_type=sql_type, **options)


def timestamp(**options: Any) -> Any:
    return column(DateTime(timezone=True), **options)


def created(**options: Any) -> Any:
    return timestamp(default_factory=lambda: clock.now(), sa_column_kwargs={"server_default": text("now()")}, **options)


# Unconstrained, so that an amount keeps its currency's scale: 13.580 dinars, 4076 yen.
Exact = Annotated[Decimal, column(Numeric)]
BIG, JSON, NUMERIC, TEXTS, UUIDS = BigInteger, JSONB(none_as_null=True), Numeric, ARRAY(Text), ARRAY(Uuid)


class InWorkspace(SQLModel):
    """A tenant's table that declares the rest of its own key."""

    workspace_id: UUID = Field(primary_key=True)


class Record(InWorkspace):
    """A tenant's table whose rows have an id."""

    id: UUID = Field(default_factory=_with_signature(new_id), primary_key=True)
    created_at: datetime = created()


def refers(local: str, table: str, remote: str = "id", **options: Any) -> ForeignKeyConstraint:
    """A foreign key that cannot point into another workspace."""
    return ForeignKeyConstraint(["workspace_id", local], [f"{table}.workspace_id", f"{table}.{remote}"], **options)


def across_workspaces(*columns: str, where: str | None = None) -> Index:
    """For the installation's own sweeps, which must not visit each workspace in turn."""
    return Index(None, *columns, postgresql_where=text(where) if where else None)


def indexed(*columns: str, where: str | None = None, unique: bool = False, name: str | None = None) -> Index:
    return Index(name, "workspace_id", *columns, unique=unique, postgresql_where=text(where) if where else None)
