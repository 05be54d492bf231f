from typing import Any
from uuid import UUID

from services.db.tables import JSON, TEXTS, Record, column, indexed, refers


class SavedView(Record, table=True):
    """A list's page as someone had narrowed and sorted it, or a query that they saved as a report."""

    __tablename__ = "saved_views"
    __table_args__ = (refers("person_id", "memberships", "person_id"), indexed("page"))

    record_type: str
    # Its path. One record type may have several pages, as invoices and bills do.
    page: str
    name: str
    person_id: UUID
    shared: bool
    filters: list[dict[str, Any]] = column(JSON)
    order_by: list[str] = column(TEXTS)
    # The rest of the page's address, such as its tab and its search.
    parameters: dict[str, Any] = column(JSON)
