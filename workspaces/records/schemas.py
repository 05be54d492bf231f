"""What every record's tools take and give besides their own arguments and results."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from services.base import clock
from services.tools.fields import Args, View

MAX_TAGS = 20
MAX_TAG_LENGTH = 50
# In use at once, for each record type.
MAX_FIELDS = 50
# The same for all apps together. An export reads them all in one statement.
MAX_APP_FIELDS = 200


def tidy_tags(tags: list[str]) -> list[str]:
    """Of two that differ only in their capitals, the first stays."""
    kept: dict[str, str] = {}
    for tag in filter(None, (" ".join(tag.split()) for tag in tags)):
        if len(tag) > MAX_TAG_LENGTH:
            raise ValueError(f"Use at most {MAX_TAG_LENGTH} characters in a tag.")
        if "," in tag or ";" in tag:
            raise ValueError(
                "A tag cannot contain a comma or a semicolon, since those separate tags in a form or a file."
            )
        kept.setdefault(tag.lower(), tag)
    if len(kept) > MAX_TAGS:
        raise ValueError(f"A record can have {MAX_TAGS} tags at most.")
    return list(kept.values())


def _split(tags: Any) -> Any:
    return tags.replace(";", ",").split(",") if isinstance(tags, str) else tags


Tags = Annotated[list[str], BeforeValidator(_split), AfterValidator(tidy_tags)]
ExternalIdText = Annotated[str, BeforeValidator(lambda given: str(given) if type(given) is int else given)]


def _few_enough(custom: dict[str, Any]) -> dict[str, Any]:
    """A script may send back all that it read, so apps' values do not count towards the workspace's own."""
    if len(custom) > MAX_FIELDS + MAX_APP_FIELDS or sum("." not in key for key in custom) > MAX_FIELDS:
        raise ValueError(f"Give at most {MAX_FIELDS} custom fields.")
    return custom


Custom = Annotated[dict[str, Any], AfterValidator(_few_enough)]


class NewExtras(Args):
    tags: Tags | None = None
    custom: Custom | None = Field(None, description="By key: see listCustomFields.")
    external_id: ExternalIdText | None = Field(None, max_length=255, description="Its id in your own system.")


class ChangedExtras(NewExtras):
    tags: Tags | None = Field(None, description="Replaces all its tags.")
    custom: Custom | None = Field(None, description="By key: see listCustomFields. Others stay, and null clears one.")
    if_version: int | None = Field(None, ge=1, description="The version that you read. Refused if it has changed.")


class IfExists(Args):
    if_exists: Literal["refuse", "update", "keep"] = Field(
        "refuse",
        description="If a record has this external_id: update changes what you give, and keep only returns it.",
    )


class IfExistsAndFinal(Args):
    """For a record that cannot be changed."""

    if_exists: Literal["refuse", "keep"] = Field(
        "refuse", description="If a record has this external_id: keep only returns it."
    )


class Extras(View):
    """The defaults are those of a record that has just been made."""

    tags: list[str] = Field(default_factory=list)
    custom: dict[str, Any] = Field(default_factory=dict)
    external_id: str | None = None
    version: int = 1
    updated_at: datetime = Field(default_factory=lambda: clock.now())


class CreatedExtras(Extras):
    created: bool | None = Field(
        None,
        description="Given with an external_id: false if the record existed already.",
        exclude_if=lambda created: created is None,
    )
