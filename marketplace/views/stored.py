"""The HTML of an app's view. It is read when it is wanted, since a worker keeps hundreds of versions in memory."""

from marketplace.catalogue.views import FrozenView
from services.tools.runtime import Runtime


async def html_of(runtime: Runtime, view: FrozenView) -> str:
    [(html,)] = await runtime.database.fetch("SELECT html FROM app_views WHERE sha256 = $1", view.sha256)
    return str(html)
