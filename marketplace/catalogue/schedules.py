"""`schedules`: when Tradehall calls an app's tools by itself."""

from typing import Annotated, Literal

from pydantic import Field

from marketplace.catalogue.values import Title, shaped
from services.tools.fields import Args


class Schedule(Args):
    label: Title
    tool: str = Field(max_length=200)
    every: Literal["hour", "day", "week", "month"]
    # In the workspace's time zone. An hourly schedule uses only the minutes.
    at: Annotated[str, shaped(r"([01]\d|2[0-3]):[0-5]\d", "Give a time of day, such as 02:30.")] = "02:00"

    def describe(self) -> str:
        return "every hour" if self.every == "hour" else f"every {self.every} at {self.at}"
