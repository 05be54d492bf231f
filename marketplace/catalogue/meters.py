"""`meters`: the usage that an app charges for."""

from pydantic import Field

from marketplace.catalogue.values import Credits, Title, show_price
from services.tools.fields import Args


class Meter(Args):
    label: Title
    # For one unit.
    credits: Credits = Field(gt=0)

    def describe(self) -> str:
        return f"{self.label}: {show_price(self.credits)} each"
