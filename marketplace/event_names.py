"""Checking the names of events. What can be subscribed to is in `runtime.events`."""

from collections.abc import Iterable

from services.base.refusals import InvalidInput
from services.tools.runtime import Runtime

INSTALLED, UNINSTALLED = "app.installed", "app.uninstalled"
UPGRADED, ROLLED_BACK = "app.upgraded", "app.rolled_back"
BACKGROUND_ALLOWED, BACKGROUND_WITHDRAWN = "app.background_allowed", "app.background_withdrawn"
APPROVED, REJECTED = "approval.approved", "approval.rejected"
CONTACT_ERASED = "contact.erased"
USAGE_CAP_CHANGED = "app.usage_cap_changed"
# Their deliveries are made where they happen, for the one app concerned.
DIRECT = (
    INSTALLED,
    UNINSTALLED,
    UPGRADED,
    ROLLED_BACK,
    BACKGROUND_ALLOWED,
    BACKGROUND_WITHDRAWN,
    CONTACT_ERASED,
    USAGE_CAP_CHANGED,
)
# These go to the app whose call was decided.
DECISIONS = (APPROVED, REJECTED)
# An app may subscribe to these about itself, with no permission.
OWN_EVENTS = (*DIRECT, *DECISIONS)


def require_known(runtime: Runtime, events: Iterable[str], also: Iterable[str] = ()) -> None:
    known = [*runtime.events, *also]
    for event in events:
        if event not in known:
            raise InvalidInput.at("events", f"{event[:60]!r} is not an event. Choose from: {', '.join(known)}.")


def require_granted(runtime: Runtime, events: Iterable[str], permissions: Iterable[str]) -> None:
    """An app must ask for the permission of each event that it subscribes to."""
    wanted, granted = [event for event in events if event not in OWN_EVENTS], set(permissions)
    require_known(runtime, wanted, OWN_EVENTS)
    for event in wanted:
        if (needed := runtime.events[event]) not in granted:
            raise InvalidInput.at("events", f'The event {event} needs {needed} in "permissions".')
