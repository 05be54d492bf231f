"""A page for whatever goes wrong."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from services.base.messages import sentence_of
from services.base.refusals import InternalError, InvalidInput, NotFound, Refusal
from services.tools.field_errors import explain
from services.tools.fields import NoArgs
from web.pages.kit.entry import Detour
from web.pages.kit.visit import Visit, mark_refused

_HEADINGS = {
    "unauthorised": ("Sign in first", "log-in"),
    "not_permitted": ("You can't do that", "lock"),
    "not_found": ("Nothing here", "search"),
    "invalid_input": ("That could not be read", "circle-alert"),
    "rate_limited": ("Too many requests", "hourglass"),
    "insufficient_credits": ("Not enough credits", "coins"),
    "budget_exceeded": ("This is over a budget", "gauge"),
    "approval_required": ("This needs approval", "hand"),
    "app_failed": ("The app failed", "unplug"),
    "unavailable": ("Briefly unavailable", "server"),
    "internal_error": ("Something went wrong", "triangle-alert"),
}
_NO_PAGE = "There is no page at this address. Check it, or go back."


def install_error_pages(site: FastAPI) -> None:
    for kind in (Detour, Refusal, HTTPException, RequestValidationError, Exception):
        site.add_exception_handler(kind, _error_page)


async def _error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, Detour):
        return error.response
    refusal = _as_refusal(error)
    visit: Visit = getattr(request.state, "visit", None) or Visit(request)
    heading, icon = _HEADINGS.get(refusal.code, ("That can't be done now", "circle-alert"))
    visit.forms.refusal = visit.forms.question = None
    layout = visit.layout if visit.signed_in else "public"
    template = "kit/error_toast.html" if visit.is_htmx else "kit/error.html"
    response = visit.render(
        template, layout=layout, heading=heading, picture=icon, refusal=refusal, said=_said(refusal)
    )
    mark_refused(response, refusal)
    if isinstance(error, HTTPException):
        response.status_code = error.status_code
        response.headers.update(error.headers or {})
    if visit.is_htmx:
        response.headers.update({"hx-retarget": "#toasts", "hx-reswap": "innerHTML", "hx-reselect": ".toast"})
    return response


def _said(refusal: Refusal) -> str:
    """Without the label of an argument that is on no form, where the sentence is clear alone."""
    if len(refusal.fields) == 1:
        [error] = refusal.fields
        if isinstance(refusal, NotFound) or error.field.startswith(("cursor", "filters[", "order_by[")):
            return sentence_of(error.message)
    return refusal.sentence


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, HTTPException):
        return NotFound(_NO_PAGE) if error.status_code in (404, 405) else InvalidInput(error.detail)
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        if problem["loc"][0] == "path":
            return NotFound(_NO_PAGE)
        return InvalidInput.at(str(problem["loc"][-1]), explain(NoArgs, problem))
    return InternalError("The fault is ours, and it is in the log. Try again, or tell the operator of this service.")
