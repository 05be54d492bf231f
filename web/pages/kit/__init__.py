"""What a page file imports."""

from web.pages.kit.charts import Series
from web.pages.kit.entry import OperatorPage, PersonalPage, PublicPage, WorkspacePage, workspace_router
from web.pages.kit.navigation import Link, Section
from web.pages.kit.visit import Caution

__all__ = [
    "Caution",
    "Link",
    "OperatorPage",
    "PersonalPage",
    "PublicPage",
    "Section",
    "Series",
    "WorkspacePage",
    "workspace_router",
]
