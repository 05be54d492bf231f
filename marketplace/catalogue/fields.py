"""`fields`: what an app keeps on records."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from marketplace.catalogue.values import Key, Title
from services.tools.fields import Args


class AppField(Args):
    label: Title
    type: Literal["text", "number", "money", "date", "choice", "yes_no"] = "text"
    choices: list[Title] = Field([], max_length=100)

    @model_validator(mode="after")
    def _has_choices(self) -> Self:
        if bool(self.choices) != (self.type == "choice"):
            raise ValueError('A field of the type "choice" needs "choices", and no other type takes them.')
        return self

    def describe(self) -> str:
        return f"{self.label} ({', '.join(self.choices) or self.type.replace('_', ' or ')})"


# By record type, then by key.
AppFields = Annotated[dict[Key, Annotated[dict[Key, AppField], Field(max_length=20)]], Field(max_length=30)]
