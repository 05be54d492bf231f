"""The kinds of value that the parts of a manifest share."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, Field

from services.base.formats import SLUG
from services.billing.amounts import show_credits, to_millicredits


def shaped(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


def show_price(credits: Decimal) -> str:
    return show_credits(to_millicredits(credits)) if credits else "Free"


_URL = r"https?://[!-~]{1,500}"
Url = Annotated[str, shaped(_URL, "Give a URL that starts with https://, of at most 500 characters.")]
UrlOrBlank = Annotated[str, shaped(f"({_URL})?", "Give a URL that starts with https://.")]
Slug = Annotated[
    str, shaped(SLUG, "Use up to 40 small letters, digits and hyphens, starting and ending with a letter or digit.")
]
# A build has a fourth number.
Version = Annotated[str, shaped(r"((0|[1-9]\d{0,5})\.){2,3}(0|[1-9]\d{0,5})", "Give three numbers, such as 1.2.0.")]
Credits = Annotated[Decimal, Field(ge=0, le=100_000, decimal_places=3)]
Title = Annotated[str, Field(min_length=1, max_length=60), shaped(r"[^\x00-\x1f]*", "Use one line of text.")]
# The name of a setting, a field, a schedule or a meter.
Key = Annotated[
    str, shaped(r"[a-z][a-z0-9_]{0,39}", "Use up to 40 small letters, digits and _ in a name, starting with a letter.")
]
