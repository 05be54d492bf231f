"""A published version, read back from its row."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from pydantic import BaseModel, TypeAdapter

from marketplace.catalogue.manifest import AFTER_BUILDS, Manifest
from marketplace.catalogue.views import FrozenView
from services.apps.models import Review
from services.base.refusals import NotFound
from services.db.transaction import Row, Transaction
from services.tools.schema import Schema


class FrozenTool(BaseModel):
    """As the server described it at publishing. `name` is the server's own."""

    name: str
    title: str
    description: str
    destructive: bool
    # What clients are shown.
    input_schema: Schema
    output_schema: Schema | None
    # What calls are checked against: the server's own schemas, without references.
    accepts: Schema
    returns: Schema | None
    view: FrozenView | None = None
    # Who may call it, as the MCP Apps extension says: the "model", the "app"'s views, or both.
    visibility: list[str] = ["app", "model"]


class TenancyCheck(BaseModel):
    """What publishing found out about the manifest's `tenancy`, for the developer and the reviewer."""

    # Whether the server was seen to do what the manifest says.
    confirmed: bool = False
    summary: str
    # How the server refused each call that it was sent, by tool.
    answers: dict[str, str] = {}
    warning: str = ""


FROZEN_TOOLS = TypeAdapter(list[FrozenTool])
# A build comes before the version that it leads to, which is given a fourth number above any build's.
ORDER = f"(string_to_array(v.version, '.')::int[] || {AFTER_BUILDS})[:4]"
HIGHEST_FIRST = f"{ORDER} DESC"


@dataclass(frozen=True, slots=True)
class Release:
    id: UUID
    manifest: Manifest
    tools: list[FrozenTool]
    protocol: str
    tenancy_check: TenancyCheck | None
    published_at: datetime
    review: Review
    review_note: str
    reviewed_at: datetime | None
    publisher_id: UUID
    publisher_name: str
    suspended_reason: str | None

    @property
    def slug(self) -> str:
        return self.manifest.slug

    @property
    def version(self) -> str:
        return self.manifest.version


async def select_releases(db: Transaction, condition: str, *values: object) -> list[Release]:
    """`condition` speaks of `app_versions v`, `apps a` and `publishers p`, and may end with an order and a limit."""
    rows = await db.fetch(
        f"""SELECT v.*, a.publisher_id, a.suspended_reason, p.name AS publisher_name
            FROM app_versions v JOIN apps a ON a.slug = v.app JOIN publishers p ON p.id = a.publisher_id
            WHERE {condition}""",
        *values,
    )
    return [_release(row) for row in rows]


async def releases_of(db: Transaction, slug: str) -> list[Release]:
    """Every version, reviewed or not, highest first."""
    return await select_releases(db, f"v.app = $1 ORDER BY {HIGHEST_FIRST}", slug)


async def load_release(db: Transaction, slug: str, version: str) -> Release:
    for release in await select_releases(db, "v.app = $1 AND v.version = $2", slug, version):
        return release
    raise NotFound(f"There is no version {version} of an app {slug!r}.")


async def release_by_id(db: Transaction, version_id: UUID) -> Release:
    [release] = await select_releases(db, "v.id = $1", version_id)
    return release


def _release(row: Row) -> Release:
    return Release(
        id=row["id"],
        manifest=Manifest.model_validate_json(row["manifest"]).model_copy(update={"tenancy": row["tenancy"]}),
        tools=FROZEN_TOOLS.validate_json(row["tools"]),
        protocol=row["protocol"],
        tenancy_check=TenancyCheck.model_validate_json(row["tenancy_check"]) if row["tenancy_check"] else None,
        published_at=row["created_at"],
        review=Review(row["review"]),
        review_note=row["review_note"],
        reviewed_at=row["reviewed_at"],
        publisher_id=row["publisher_id"],
        publisher_name=row["publisher_name"],
        suspended_reason=row["suspended_reason"],
    )
