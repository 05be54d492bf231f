from uuid import UUID

from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Page, View
from services.tools.tool import Kind, tool
from workspaces.audit.entries import AuditItem
from workspaces.audit.tools.search import SearchAuditLog, find_entries

_MOST_CONNECTIONS = 200
# Enough for the sentence of a refusal, which is all that a list shows of a result.
_PART_LIMIT = 600


class Actor(View):
    value: str
    label: str


class Activity(Page[AuditItem]):
    people: list[Actor]
    connections: list[Actor]


@tool(Permission.WORKSPACE_READ, Kind.READ, pages_only=True)
async def browse_activity(ctx: Context, args: SearchAuditLog) -> Activity:
    """A page of searchAuditLog, with the people and connections that you may filter it by, past ones included.

    Example: browseActivity({"outcome": "refused"})
    """
    only: UUID | None = None if ctx.caller.may(Permission.AUDIT_READ) else ctx.caller.person_id
    actors = await ctx.db.fetch(
        f"""WITH members AS (
                SELECT id, email, coalesce(nullif(name, ''), email) AS name
                FROM known_people WHERE coalesce(id = $1, true)
            ), visible AS NOT MATERIALIZED (
                SELECT id, name, channel, person_id, revoked_at FROM connections
                WHERE {"person_id = $1" if only else "true"}
            )
            SELECT true AS is_person, email AS value, name AS label FROM members
            UNION ALL (
                SELECT false, c.id::text, c.name || CASE WHEN c.channel = 'app' THEN '' ELSE ' (' || m.name || ')' END
                FROM (
                    (SELECT * FROM visible WHERE id = $2)
                    UNION (SELECT * FROM visible WHERE revoked_at IS NULL ORDER BY id DESC LIMIT {_MOST_CONNECTIONS})
                    UNION (SELECT * FROM visible ORDER BY id DESC LIMIT {_MOST_CONNECTIONS})
                ) c JOIN members m ON m.id = c.person_id
                ORDER BY c.id = $2 DESC, c.revoked_at IS NULL DESC, c.id DESC LIMIT {_MOST_CONNECTIONS}
            ) ORDER BY label""",
        only,
        args.connection_id,
    )
    return Activity(
        **dict(await find_entries(ctx, args, _PART_LIMIT)),
        people=[Actor(**row) for row in actors if row["is_person"]],
        connections=[Actor(**row) for row in actors if not row["is_person"]],
    )
