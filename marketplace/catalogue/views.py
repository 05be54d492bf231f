"""`actions` and `panels`: what an app adds to a record's page."""

from typing import Annotated

from pydantic import Field

from marketplace.catalogue.values import Key, Title
from services.tools.fields import Args


class Placement(Args):
    """A button that runs a tool, or a panel that shows the tool's view."""

    label: Title
    tool: str = Field(max_length=200)
    # The tool's argument that is given the record's id.
    argument: str = Field("record_id", max_length=64)


# By record type.
Placements = Annotated[dict[Key, Annotated[list[Placement], Field(max_length=5)]], Field(max_length=30)]
