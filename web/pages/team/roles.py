"""Roles in a grid of permissions, beside the tools that an agent with the role would get."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from fastapi import Response

from services.base.refusals import NotFound
from services.identity.caller import Channel
from services.identity.permissions import Permission, module_of
from services.identity.roles import EVERY_MEMBER, permissions_of
from services.tools.tool import Tool
from web.pages.kit import WorkspacePage, workspace_router
from workspaces.team.authority import beyond, is_for_an_app
from workspaces.team.tools.roles import RoleView, create_role, delete_role, list_roles, update_role

router = workspace_router()
ROLES = "/settings/roles"
_GROUPS = dict.fromkeys(("workspace", "members", "connections", "agents", "audit", "apps"), "Administration")


@dataclass(frozen=True, slots=True)
class Box:
    permission: str
    group: str
    label: str
    ticked: bool
    fixed: bool


@router.get(ROLES)
async def listing(page: WorkspacePage) -> Response:
    page.require(Permission.MEMBERS_MANAGE)
    roles = (await page.run(list_roles)).items
    counts = {role.name: len(await _agents_tools(page, role.permissions)) for role in roles}
    return page.render("team/roles.html", roles=roles, tool_counts=counts)


@router.get(ROLES + "/new")
async def new_form(page: WorkspacePage) -> Response:
    copied = (await _role(page, name)).permissions if (name := page.text("copy")) else []
    ungrantable = [Permission.WORKSPACE_OWN, *beyond(page.caller.role_permissions, copied)]
    return await _editor(page, None, permissions_of("", set(copied).difference(ungrantable)))


@router.post(ROLES + "/new")
async def create(page: WorkspacePage) -> Response:
    return await page.submit(create_role, then=ROLES, flash="Role added.", again=lambda: new_form(page))


@router.post(ROLES + "/new/preview")
@router.post(ROLES + "/{name}/preview")
async def preview(page: WorkspacePage, name: str = "") -> Response:
    page.require(Permission.MEMBERS_MANAGE)
    return page.render("team/preview.html", tools=await _agents_tools(page, _ticked(page, name)))


@router.get(ROLES + "/{name}")
async def edit_form(page: WorkspacePage, name: str) -> Response:
    role = await _role(page, name)
    return await _editor(page, role, frozenset(role.permissions))


@router.post(ROLES + "/{name}")
async def update(page: WorkspacePage, name: str) -> Response:
    return await page.submit(
        update_role, {"name": name}, then=ROLES, flash="Role saved.", again=lambda: edit_form(page, name)
    )


@router.post(ROLES + "/{name}/delete")
async def delete(page: WorkspacePage, name: str) -> Response:
    return await page.submit(
        delete_role, {"name": name}, then=ROLES, flash="Role deleted.", again=lambda: edit_form(page, name)
    )


async def _role(page: WorkspacePage, name: str) -> RoleView:
    for role in (await page.run(list_roles)).items:
        if role.name == name:
            return role
    raise NotFound("There is no such role in this workspace.")


async def _editor(page: WorkspacePage, role: RoleView | None, held: frozenset[str]) -> Response:
    page.require(Permission.MEMBERS_MANAGE)
    if "permissions[]" in page.form:
        held = _ticked(page, role.name if role else "")
    app_tools = (await page.runtime.workspace_tools(page.workspace)).values()
    of_apps = sorted(filter(is_for_an_app, held.union(tool.permission for tool in app_tools)))
    core = [p for p in Permission if p is not Permission.WORKSPACE_OWN or p in held]
    core.sort(key=lambda permission: module_of(permission) in _GROUPS or module_of(permission) == "billing")
    boxes = [_box(page, role, permission, permission in held) for permission in (*core, *of_apps)]
    groups: dict[str, list[Box]] = {}
    for box in boxes:
        groups.setdefault(box.group, []).append(box)
    editable = not all(box.fixed for box in boxes)
    tools = await _agents_tools(page, held)
    return page.render("team/role.html", role=role, groups=groups, editable=editable, tools=tools)


def _box(page: WorkspacePage, role: RoleView | None, permission: str, ticked: bool) -> Box:
    fixed = permission in EVERY_MEMBER or bool(beyond(page.caller.role_permissions, [permission]))
    if role:
        fixed = fixed or not role.within_reach or (role.built_in and not is_for_an_app(permission))
    if is_for_an_app(permission):
        _, slug, access = permission.split(".")
        return Box(permission, f"App: {slug}", f"Use its tools that {access}", ticked, fixed)
    module = module_of(permission)
    return Box(permission, _GROUPS.get(module, module.capitalize()), Permission(permission).label, ticked, fixed)


def _ticked(page: WorkspacePage, role_name: str) -> frozenset[str]:
    return permissions_of(role_name, (value for name, value in page.forms.texts() if name == "permissions[]" and value))


async def _agents_tools(page: WorkspacePage, permissions: Iterable[str]) -> list[Tool]:
    agent = replace(page.caller, role_permissions=frozenset(permissions), channel=Channel.OAUTH)
    return [tool for tool in await page.runtime.tools_for(agent) if not tool.pages_only]
