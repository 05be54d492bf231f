"""Why an app lacks a permission. Its developer, a workspace's admin and a member each mend a different cause."""

from services.identity.caller import Caller
from services.identity.permissions import module_of, permission_labels


def why_app_lacks(caller: Caller, permission: str) -> str | None:
    """The start of a sentence. None if the caller is no app, or if the cause is the role of the person it acts for."""
    if caller.app is None:
        return None
    needed = f"the permission {permission_labels([permission])}"
    if permission not in caller.app_permissions:
        return f"This app was not given {needed}"
    if permission not in caller.role_permissions:
        if caller.is_own_background:
            return f"This app's background access was given without {needed}"
        return f"The app that called this one was not given {needed}" if caller.in_background else None
    if caller.modules is not None and module_of(permission) not in caller.modules:
        return f"The connection that called this app was not given {needed}"
    return f"This app's token was issued without {needed}"
