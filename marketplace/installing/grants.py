"""Who may use an app, and what the app may do."""

from collections.abc import Collection

from marketplace.catalogue.manifest import Manifest, app_permission
from services.base.refusals import NotPermitted
from services.db.transaction import Transaction
from services.identity.caller import Caller
from services.identity.permissions import permission_labels
from services.identity.roles import load_roles, unknown_role


def own_permissions(slug: str) -> frozenset[str]:
    """Those for the app's own tools."""
    return frozenset({app_permission(slug, "read"), app_permission(slug, "write")})


def permissions_lacking(caller: Caller, manifest: Manifest) -> list[str]:
    own = own_permissions(manifest.slug)
    return [name for name in manifest.permissions if name not in own and not caller.may(name)]


def require_grantable(caller: Caller, manifest: Manifest) -> None:
    if lacking := permissions_lacking(caller, manifest):
        raise NotPermitted(
            f"{manifest.name} asks for {permission_labels(lacking)}, which you do not have and so cannot grant. Ask "
            "someone who has them.",
            next_step=f"You lack {', '.join(lacking)}.",
            details={"permissions": lacking},
        )


async def set_roles(db: Transaction, slug: str, full: Collection[str], read_only: Collection[str]) -> None:
    """Every other role loses the app."""
    roles = await load_roles(db)
    for field, names in (("roles", full), ("read_only_roles", read_only)):
        if unknown := [name for name in names if name not in roles]:
            raise unknown_role(field, unknown[0], roles)
    await db.execute(
        """UPDATE roles SET permissions = array_remove(array_remove(permissions::text[], $1), $2)
               || CASE WHEN name = ANY ($3) THEN ARRAY[$1, $2] WHEN name = ANY ($4) THEN ARRAY[$1] END""",
        app_permission(slug, "read"),
        app_permission(slug, "write"),
        list(full),
        list(read_only),
    )


async def roles_of(db: Transaction, slug: str) -> tuple[list[str], list[str]]:
    """The roles with all of an app's tools, and those with only its reads."""
    roles = await load_roles(db)
    full = [name for name, held in roles.items() if app_permission(slug, "write") in held]
    return full, [name for name, held in roles.items() if app_permission(slug, "read") in held and name not in full]
