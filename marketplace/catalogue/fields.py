"""`fields`: what an app keeps on records."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from marketplace.catalogue.values import Key, Title
from services.tools.fields import Args


class AppField(Args):
    label: Title
    type: Literal["text", "number", "money", "date", "choice", "yes_no", "url"] = "text"
    choices: list[Title] = Field([], max_length=100)

    @model_validator(mode="after")
    def _has_choices(self) -> Self:
        if bool(self.choices) != (self.type == "choice"):
            raise ValueError('A field of the type "choice" needs "choices", and no other type takes them.')
        if len({each.lower() for each in self.choices}) < len(self.choices):
            raise ValueError("List each choice once.")
        return self

    def describe(self) -> str:
        kind = {"yes_no": "yes or no", "url": "link"}.get(self.type, self.type)
        return f"{self.label} ({', '.join(self.choices) or kind})"


def _labelled_apart(fields: dict[str, AppField]) -> dict[str, AppField]:
    """Lists and spreadsheets tell fields apart by their labels."""
    if len({each.label.casefold() for each in fields.values()}) < len(fields):
        raise ValueError("Two fields of one record type have the same label. Give each its own.")
    return fields


_OfOneType = Annotated[dict[Key, AppField], Field(max_length=20), AfterValidator(_labelled_apart)]
# By record type, then by key.
AppFields = Annotated[dict[Key, _OfOneType], Field(max_length=30)]
