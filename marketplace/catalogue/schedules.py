"""`schedules`: when Tradehall calls an app's tools by itself."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from marketplace.catalogue.values import Title, shaped
from services.base.timetable import next_time
from services.tools.fields import Args


class Schedule(Args):
    label: Title
    tool: str = Field(max_length=200)
    every: Literal["hour", "day", "week", "month"]
    # In the workspace's time zone. An hourly schedule uses only the minutes.
    at: Annotated[str, shaped(r"([01]\d|2[0-3]):[0-5]\d", "Give a time of day, such as 02:30.")] = "02:00"

    def describe(self) -> str:
        if self.every == "hour":
            return "every hour"
        day = {"day": "every day", "week": "every Monday", "month": "on the first of every month"}[self.every]
        return f"{day} at {self.at}"

    def next_after(self, moment: datetime, timezone: str) -> datetime:
        hour, minute = map(int, self.at.split(":"))
        return next_time("monday" if self.every == "week" else self.every, hour, timezone, moment, minute)
