"""The authorisation endpoint, which finds the workspace, and the consent page inside that workspace."""

import re
from urllib.parse import parse_qs, urlsplit

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import InvalidRequestError
from fastapi import APIRouter, Response

from services.base.refusals import Refusal
from services.billing.budgets import DEFAULT_CONNECTION_CREDITS, DEFAULT_CONNECTION_PERIOD
from services.calls.presets import PRESETS
from services.identity.members import workspaces_of
from services.oauth import redirects
from services.oauth.authorization import Authorization
from services.oauth.bridge import Parameters
from services.oauth.resources import issuer_of, slug_in
from services.tools.listing import ALL, TOOLSETS
from services.tools.tool import IDEMPOTENCY_KEY
from web.oauth.endpoints import directory, issuer_at, source_of
from web.pages.connections.access import abilities_of, chosen_reach, limit_choices, module_choices
from web.pages.kit import PublicPage, WorkspacePage
from web.pages.kit.entry import Detour, personal_visit
from web.pages.kit.visit import Visit
from workspaces.connections.tools.granting import approve_connection
from workspaces.connections.tools.policy import get_client_policy

router = APIRouter()


@router.get("/oauth/authorize")
@router.get("/w/{slug}/oauth/authorize")
async def authorize(page: PublicPage) -> Response:
    settings = page.runtime.settings
    issuer = issuer_at(page.runtime, page.request)
    named = (slug_in(settings, resource) for resource in page.request.query_params.getlist("resource"))
    slug = page.request.path_params.get("slug") or next(filter(None, named), None)
    # Checked before sign-in as well as after, so that nobody signs in only to be told that it was hopeless.
    asked = await _checked(page, issuer, slug)
    if slug:
        return page.send_to(_consent_url(page, slug))
    person = (await personal_visit(page.request)).person
    choices = [(one, _consent_url(page, one["slug"])) for one in await workspaces_of(page.runtime.database, person.id)]
    if len(choices) == 1:
        return page.send_to(choices[0][1])
    return page.render("oauth/choose.html", client=asked.client.row, choices=choices)


@router.get("/w/{slug}/connect")
async def ask_consent(page: WorkspacePage) -> Response:
    return await _consent_page(page, await _checked_here(page))


@router.post("/w/{slug}/connect")
async def decide(page: WorkspacePage) -> Response:
    asked = await _checked_here(page)
    if page.form.get("_decision") != "allow":
        return page.send_to(asked.answer(None))
    fixed = {
        "client_id": asked.client.row.id,
        "redirect_uri": asked.parameters.redirect_uri,
        "code_challenge": asked.parameters.data["code_challenge"],
        # A replay has no code to give. A second click makes a second grant, and the unused one lapses.
        IDEMPOTENCY_KEY: None,
    }
    narrowed = {} if asked.wants_to_write else {"read_only": True}
    try:
        approved = await page.post(approve_connection, fixed | narrowed | chosen_reach(page) | _chosen_list(page))
    except Refusal as refusal:
        page.refuse(refusal)
        return await _consent_page(page, asked)
    return page.send_to(asked.answer(approved.code))


@router.post("/w/{slug}/connect/summary")
async def summarise(page: WorkspacePage) -> Response:
    # The form has no choice of access if the client asked only to read.
    return page.render("oauth/summary.html", summary=await _summary(page, may_write="read_only" in page.form))


def _chosen_list(page: WorkspacePage) -> dict[str, list[str]]:
    """The ticked toolsets count only if the person chose to add some."""
    chosen = page.form.get("_list")
    return {} if chosen == "some" else {"toolsets": [ALL] if chosen == ALL else []}


async def _summary(page: WorkspacePage, *, may_write: bool) -> dict[str, object]:
    """What the connection could do if the form were sent as it stands. A form that is still untouched has no fields."""
    form = page.form
    read_only = not may_write or form.get("read_only") == "true"
    modules = frozenset(map(str, form.getlist("modules[]"))) if form.get("_reach") == "some" else None
    preset = PRESETS.get(str(form.get("limits")), PRESETS["standard"])
    credits = str(form.get("credits", DEFAULT_CONNECTION_CREDITS)).strip()
    return {
        "abilities": await abilities_of(page, read_only=read_only, modules=modules),
        "may_write": may_write,
        "read_only": read_only,
        "preset": preset,
        "credits": credits,
        "period": "day" if form.get("period", DEFAULT_CONNECTION_PERIOD) == "day" else "month",
    }


async def _consent_page(page: WorkspacePage, asked: Authorization) -> Response:
    site, resources = asked.client.site(asked.redirect_uri), page.request.query_params.getlist("resource")
    response = page.render(
        "oauth/consent.html",
        asked=asked,
        site=site,
        allowed=(await page.run(get_client_policy)).allows(site),
        returns_to=redirects.host_of(asked.redirect_uri),
        is_local=urlsplit(asked.redirect_uri).scheme != "https",
        summary=await _summary(page, may_write=asked.wants_to_write),
        modules=module_choices(page),
        toolsets=[(name, TOOLSETS[name]) for name, _ in module_choices(page) if name in TOOLSETS],
        url_chooses_list=any("tools" in parse_qs(each.partition("?")[2]) for each in resources),
        limits=limit_choices(page),
        credits=DEFAULT_CONNECTION_CREDITS,
        period=DEFAULT_CONNECTION_PERIOD,
    )
    # A browser holds every redirect after a form to form-action, and a callback may send it on to anywhere.
    policy = response.headers["content-security-policy"]
    response.headers["content-security-policy"] = re.sub(r";\s*form-action[^;]*", "", policy)
    return response


def _consent_url(page: Visit, slug: str) -> str:
    return f"{page.runtime.settings.address_of(slug)}/connect?{page.request.url.query}"


async def _checked_here(page: WorkspacePage) -> Authorization:
    return await _checked(page, issuer_of(page.runtime.settings, page.workspace.slug), page.workspace.slug)


async def _checked(page: Visit, issuer: str, slug: str | None) -> Authorization:
    parameters = Parameters(page.request.query_params.multi_items())
    asked = None
    try:
        if not parameters.client_id:
            raise InvalidRequestError("It did not say which program it is.")
        client = await page.runtime.part(directory).find(parameters.client_id, source_of(page.request))
        asked = Authorization(issuer, client, parameters)
        asked.check(page.runtime.settings, slug)
    except OAuth2Error as error:
        # A link and not a redirect: anyone can register a callback, and could use us to lend it our name.
        way_back = asked and asked.way_back(error)
        host = way_back and redirects.host_of(error.redirect_uri or "")
        response = page.render("oauth/refused.html", error=error, way_back=way_back, host=host)
        response.status_code = 400
        raise Detour(response) from None
    return asked
