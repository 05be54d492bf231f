"""The document inside a view's frame. It comes from our address, but its policy gives it an origin of no one's."""

from fastapi import Response
from starlette.responses import HTMLResponse

from marketplace.catalogue.views import ViewOrigins
from marketplace.views.stored import html_of
from services.base.refusals import NotFound, NotPermitted
from web.pages.apps.installed import usable_tools
from web.pages.kit import WorkspacePage, workspace_router

router = workspace_router()


@router.get("/apps/{app}/views/{key}")
async def frame(page: WorkspacePage, app: str, key: str) -> Response:
    # In a window of its own it could pose as one of our pages, under our address.
    if page.request.headers.get("sec-fetch-dest", "iframe") != "iframe":
        raise NotPermitted("An app's view is shown only inside the page that it belongs to.")
    views = (tool.frozen.view for tool in (await usable_tools(page, with_hidden=True)).get(app, ()))
    if (view := next((view for view in views if view and view.key == key), None)) is None:
        raise NotFound("This workspace has no such view, or your role may not use its tool.")
    headers = {
        "content-security-policy": _policy(view.csp),
        "referrer-policy": "no-referrer",
        "x-dns-prefetch-control": "off",
        # Its address changes with its content.
        "cache-control": "private, max-age=3600",
        "vary": "Sec-Fetch-Dest, Cookie",
    }
    return HTMLResponse(await html_of(page.runtime, view), headers=page.site.headers() | headers)


def _policy(origins: ViewOrigins) -> str:
    """Nothing is allowed from 'self', which here would be Tradehall."""
    files = origins.resource_domains
    directives = {
        # With allow-forms a form fires its submit event. It still cannot be sent anywhere.
        "sandbox": ["allow-scripts", "allow-forms"],
        "default-src": [],
        "script-src": ["'unsafe-inline'", *files],
        "style-src": ["'unsafe-inline'", *files],
        **dict.fromkeys(("img-src", "font-src", "media-src"), ("data:", "blob:", *files)),
        "connect-src": origins.connect_domains,
        "frame-src": origins.frame_domains,
        "worker-src": [],
        "base-uri": origins.base_uri_domains,
        "form-action": [],
        "frame-ancestors": ["'self'"],
    }
    return "; ".join(" ".join([name, *(sources or ["'none'"])]) for name, sources in directives.items())
