"""The base of every tool's arguments and results, and the field types that they share."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    WrapValidator,
    model_validator,
)

from services.base.formats import normal_country, normal_currency, normal_email, normal_timezone
from services.base.messages import Message
from services.base.money import MAX_DIGITS, plain
from services.tools.spelling import accepted_fields
from services.tools.validation import Unquoter, without_most_unknown

T = TypeVar("T")
# Before the decimal point.
PRICE_DIGITS = 13
_MANY_NAMES = 12


class Args(BaseModel):
    """A null means "not given", as clients send it, so "" is what clears a text field."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _as_clients_send_them(cls, data: Any, info: ValidationInfo) -> Any:
        unquoted = (info.context or Unquoter()).read
        data = unquoted(data)
        if not isinstance(data, dict):
            return data
        if len(data) > _MANY_NAMES:
            data = without_most_unknown(data, accepted_fields(cls))
        nested = _nested_fields(cls)
        return {key: unquoted(value) if key in nested else value for key, value in data.items() if value is not None}

    def given(self, *leaving_out: str) -> dict[str, Any]:
        """The fields that the caller set, for an update that leaves the others alone."""
        return {name: getattr(self, name) for name in self.model_fields_set.difference(leaving_out)}


def _is_nested(annotation: Any) -> bool:
    return get_origin(annotation) in (list, dict) or any(_is_nested(inner) for inner in get_args(annotation))


@cache
def _nested_fields(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(name for name, field in accepted_fields(model).items() if _is_nested(field.annotation))


class NoArgs(Args):
    pass


class View(BaseModel):
    """A tool's result, or a part of one."""

    model_config = ConfigDict(from_attributes=True, defer_build=True, json_schema_serialization_defaults_required=True)


class Paging(Args):
    limit: int = Field(25, ge=1, le=100)
    cursor: str | None = Field(None, max_length=2000, description="The next_cursor of the page before.")


class Page(View, Generic[T]):
    """The trail keeps a page's count, size and hash instead of its content."""

    items: list[T]
    next_cursor: str | None = None


class Secret:
    """Marks a top-level field whose value the trail, and so a replay, never holds."""


class Bulky:
    """Marks a top-level field, such as a file, of which the trail keeps only a size and a hash."""


def _business_date(value: Any) -> date:
    try:
        day = value if isinstance(value, date) else date.fromisoformat(value.strip())
    except (AttributeError, ValueError):
        raise ValueError("Give a real date as YYYY-MM-DD, such as 2027-01-31.") from None
    if not 1900 <= day.year < 2200:
        raise ValueError("Give a date between the years 1900 and 2199.")
    return day


def _number(places: int, whole_digits: int) -> AfterValidator:
    step = Decimal(1).scaleb(-places)

    def check(value: Decimal) -> Decimal:
        if value and value.adjusted() >= whole_digits:
            raise ValueError(f"Use at most {whole_digits} digits before the decimal point.")
        rounded = value.quantize(step)
        # A client's floating-point sum, such as 0.30000000000000004, plainly means 0.3.
        if rounded != value and (not rounded or abs(rounded - value) > abs(rounded).scaleb(-MAX_DIGITS)):
            raise ValueError(f"Use at most {places} decimal places.")
        rounded = plain(rounded)
        if len(rounded.as_tuple().digits) > MAX_DIGITS:
            raise ValueError(f"Use at most {MAX_DIGITS} digits.")
        return rounded

    return AfterValidator(check)


def _or_blank(normalise: Callable[[str], str]) -> AfterValidator:
    return AfterValidator(lambda text: normalise(text) if text else "")


def _positive(value: Decimal) -> Decimal:
    if value <= 0:
        raise ValueError("Give a number greater than 0.")
    return value


Positive = AfterValidator(_positive)
# In a result: a warning, a blocker or a problem. JSON has it as a string, and a page gets the `Message` that it was.
Notice = Annotated[str, WrapValidator(lambda text, as_str: text if isinstance(text, Message) else as_str(text))]
Name = Annotated[str, Field(min_length=1, max_length=300)]
Line = Annotated[str, Field(max_length=300)]
Text = Annotated[str, Field(max_length=5000)]
Day = Annotated[date, BeforeValidator(_business_date)]
Amount = Annotated[Decimal, _number(4, MAX_DIGITS)]
Price = Annotated[Decimal, _number(6, PRICE_DIGITS)]
Quantity = Annotated[Decimal, _number(4, 11)]
Percent = Annotated[Decimal, Field(ge=0, le=100), _number(4, 3)]
ExchangeRate = Annotated[Decimal, _number(10, 8), Positive]
Currency = Annotated[str, AfterValidator(normal_currency)]
CurrencyOrBlank = Annotated[str, _or_blank(normal_currency)]
Country = Annotated[str, AfterValidator(normal_country)]
CountryOrBlank = Annotated[str, _or_blank(normal_country)]
Email = Annotated[str, Field(max_length=254), AfterValidator(normal_email)]
EmailOrBlank = Annotated[str, Field(max_length=254), _or_blank(normal_email)]
Timezone = Annotated[str, AfterValidator(normal_timezone)]
