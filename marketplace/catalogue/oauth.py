"""`oauth`: the outside account that an app needs a workspace to connect."""

import hashlib
from typing import Annotated, Literal, Self
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, model_validator

from marketplace.catalogue.values import Title, Url, UrlOrBlank, shaped
from services.base.jsonio import dumps
from services.tools.fields import Args, View

ClientAuth = Literal["client_secret_basic", "client_secret_post", "none"]
_Scope = Annotated[str, shaped(r"[!#-\[\]-~]{1,200}", "Give each scope by itself, without spaces or quotes.")]
# An address that held one of these could ask for more than a workspace was shown, or send the code elsewhere.
_OUR_PARAMETERS = {
    *("response_type", "response_mode", "client_id", "redirect_uri", "scope", "state"),
    *("code_challenge", "code_challenge_method", "request", "request_uri"),
}


class Discovered(Args):
    """What publishing read from the metadata of an MCP server that asks for OAuth itself."""

    issuer: Url
    resource: Url
    registration_url: UrlOrBlank = ""
    takes_client_documents: bool = False
    # It has promised `iss` in its redirects (RFC 9207).
    sends_issuer: bool = False


class AccountTerms(View):
    # What a workspace is shown of `OAuth`. `host` is where a person signs in.
    provider: str
    host: str
    scopes: list[str]
    revocable: bool
    fingerprint: str


class OAuth(Args):
    """With no addresses, the app's own server names its authorization server, and publishing fills them in."""

    provider: Title
    authorization_url: UrlOrBlank = ""
    token_url: UrlOrBlank = ""
    revocation_url: UrlOrBlank = ""
    client_id: Annotated[str, shaped(r"[ -~]{0,500}", "Give up to 500 plain characters.")] = ""
    client_auth: ClientAuth = "client_secret_basic"
    scopes: list[_Scope] = Field([], max_length=50)
    discovered: Discovered | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        given = (self.authorization_url, self.token_url, self.client_id)
        if not self.discovered and (self.authorization_url or self.token_url or self.revocation_url) and not all(given):
            raise ValueError(
                'Give "authorization_url", "token_url" and "client_id" together. Leave the addresses out if the MCP '
                "server asks for OAuth itself."
            )
        address = urlsplit(self.authorization_url)
        if ours := _OUR_PARAMETERS & parse_qs(address.query, keep_blank_values=True).keys():
            raise ValueError(f'Tradehall sets "{min(ours)}" itself. Remove it from the address of the sign-in.')
        if address.fragment:
            raise ValueError("The address of the sign-in must not have a fragment.")
        return self

    @property
    def is_declared(self) -> bool:
        """Whether the manifest names the provider. Otherwise the token is for the app's own server."""
        return bool(self.token_url) and not self.discovered

    @property
    def terms(self) -> bytes:
        """What a person agrees to by signing in. An account is used only under the terms that it was connected on."""
        server = self.discovered and (self.discovered.issuer, self.discovered.resource)
        agreed = [self.provider, self.authorization_url, self.token_url, self.client_id, sorted({*self.scopes}), server]
        return hashlib.sha256(dumps(agreed)).digest()

    @property
    def summary(self) -> AccountTerms:
        return AccountTerms(
            provider=self.provider,
            host=urlsplit(self.authorization_url).netloc,
            scopes=self.scopes,
            revocable=bool(self.revocation_url),
            fingerprint=self.terms.hex(),
        )

    def describe(self) -> str:
        lines = {
            "Provider": self.provider,
            "Issuer": self.discovered and self.discovered.issuer,
            "Sign-in at": self.authorization_url,
            "Tokens from": self.token_url,
            "Tokens for": self.discovered and self.discovered.resource,
            "Tokens revoked at": self.revocation_url,
            "Client": self.client_id,
            "Access": ", ".join(sorted({*self.scopes})),
        }
        return "\n".join(f"{label}: {value}" for label, value in lines.items() if value)
