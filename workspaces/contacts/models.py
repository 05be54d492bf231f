from decimal import Decimal
from typing import Any
from uuid import UUID

from sqlalchemy import Column, Computed, Index, Text, text
from sqlmodel import Field

from services.db.tables import JSON, NUMERIC, Record, column, indexed, refers

_OTHER_TEXT = """CASE WHEN num_nonnulls(account_code, people, addresses) > 0 THEN fold(coalesce(account_code, '')
    || coalesce(jsonb_path_query_array(people, '$[*].name')::text, '')
    || coalesce(jsonb_path_query_array(people, '$[*].email ? (@ != null)')::text, '')
    || coalesce(jsonb_path_query_array(addresses, '$[*].keyvalue() ? (@.key != "use").value
        ? (@.type() == "string")')::text, '')) END"""
_FALSE = {"server_default": "false"}


class Contact(Record, table=True):
    __tablename__ = "contacts"
    __table_args__ = (
        # For finding the contacts that a bank statement's line names.
        *(
            Index(
                f"contacts_{key}_idx",
                "workspace_id",
                text(f"{key}(name::text)"),
                postgresql_where=text("merged_into IS NULL"),
            )
            for key in ("bank_name", "bank_surname")
        ),
        # Kept by Postgres for searching, and not loaded with a row.
        Column("folded_name", Text(collation="C"), Computed("fold(name)", persisted=True)),
        Column(
            "search_text",
            Text,
            Computed("fold(name || ' ' || coalesce(email, '') || ' ' || coalesce(tax_number, ''))", persisted=True),
        ),
        Column("other_text", Text, Computed(_OTHER_TEXT, persisted=True)),
        indexed("account_code", where="account_code IS NOT NULL"),
        indexed(
            "account_code",
            where="account_code IS NOT NULL AND NOT archived",
            unique=True,
            name="contacts_code_in_use_idx",
        ),
        Index(
            "contacts_other_search_idx",
            "workspace_id",
            "other_text",
            postgresql_using="gin",
            postgresql_ops={"other_text": "gin_trgm_ops"},
            postgresql_where=text("other_text IS NOT NULL"),
        ),
        indexed("archived", "folded_name", "id"),
        refers("price_list_id", "price_lists"),
        indexed("price_list_id", where="price_list_id IS NOT NULL"),
        indexed("merged_into", where="merged_into IS NOT NULL"),
        Index(
            "contacts_search_idx",
            "workspace_id",
            "search_text",
            postgresql_using="gin",
            postgresql_ops={"search_text": "gin_trgm_ops"},
        ),
    )
    __mapper_args__ = {"exclude_properties": ["folded_name", "search_text", "other_text"]}  # noqa: RUF012

    name: str
    email: str | None = None
    phone: str | None = None
    currency: str | None = None
    street: str | None = None
    city: str | None = None
    region: str | None = None
    postal_code: str | None = None
    country: str | None = None
    tax_number: str | None = None
    bank_account: str | None = None
    payment_days: int | None = None
    payment_basis: str | None = None
    notes: str | None = None
    website: str | None = None
    # In capitals.
    account_code: str | None = None
    # A trigger sets these when the contact is put on a document.
    is_customer: bool = Field(False, sa_column_kwargs=_FALSE)
    is_supplier: bool = Field(False, sa_column_kwargs=_FALSE)
    # In the workspace's currency.
    credit_limit: Decimal | None = column(NUMERIC, default=None)
    on_stop: bool = Field(False, sa_column_kwargs=_FALSE)
    stop_reason: str | None = None
    # As in entries.py. An empty list is stored as null.
    people: list[dict[str, Any]] | None = column(JSON, default=None)
    addresses: list[dict[str, Any]] | None = column(JSON, default=None)
    price_list_id: UUID | None = None
    archived: bool = False
    # Set on the duplicate when two contacts are merged.
    merged_into: UUID | None = None
