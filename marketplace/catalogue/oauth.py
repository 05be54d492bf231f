"""`oauth`: the outside account that an app needs a workspace to connect."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from marketplace.catalogue.values import Title, UrlOrBlank, shaped
from services.tools.fields import Args

_Scope = Annotated[str, shaped(r"[!#-\[\]-~]{1,200}", "Give each scope by itself, without spaces or quotes.")]


class OAuth(Args):
    """With no addresses, the app's own server names its authorization server."""

    provider: Title
    authorization_url: UrlOrBlank = ""
    token_url: UrlOrBlank = ""
    client_id: str = Field("", max_length=500)
    scopes: list[_Scope] = Field([], max_length=50)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if len({bool(self.authorization_url), bool(self.token_url), bool(self.client_id)}) > 1:
            raise ValueError(
                'Give "authorization_url", "token_url" and "client_id" together. Leave all three out if the MCP server '
                "asks for OAuth itself."
            )
        return self

    def describe(self) -> str:
        lines = {
            "Provider": self.provider,
            "Sign-in at": self.authorization_url,
            "Tokens from": self.token_url,
            "Client": self.client_id,
            "Access": ", ".join(self.scopes),
        }
        return "\n".join(f"{label}: {value}" for label, value in lines.items() if value)
