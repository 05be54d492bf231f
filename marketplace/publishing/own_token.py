"""A developer's own sign-in to their server, for one that lists its tools only to a caller who has a token.

It runs on the developer's machine, as a native client with a loopback redirect (RFC 8252).
"""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import closing
from urllib.parse import parse_qsl, urlsplit

from marketplace.catalogue.manifest import Manifest
from marketplace.connected_accounts.clients import register_client
from marketplace.connected_accounts.provider import Provider, ProviderError
from marketplace.connected_accounts.signing_in import code_in
from marketplace.publishing.oauth import inspect_oauth
from services.base.refusals import InvalidInput
from services.base.settings import Settings

_SECONDS = 300
_DONE = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\nYou can go back to your terminal now."


async def own_token(settings: Settings, manifest: Manifest, open_page: Callable[[str], object]) -> str:
    oauth = await inspect_oauth(settings, manifest)
    if not (oauth and oauth.discovered):
        raise InvalidInput.at("oauth", "This is only for a server that asks for OAuth itself.")
    if not oauth.discovered.registration_url:
        raise InvalidInput.at("oauth", "The server does not register clients. Get a token in the way that it offers.")
    state, verifier = secrets.token_urlsafe(), secrets.token_urlsafe(48)
    answers = asyncio.Queue[dict[str, str]]()

    async def receive(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            target = (await reader.read(65_536)).decode("latin-1").partition(" ")[2].partition(" ")[0]
            if (answer := dict(parse_qsl(urlsplit(target).query))).get("state") == state:
                writer.write(_DONE)
                answers.put_nowait(answer)

    with closing(await asyncio.start_server(receive, "127.0.0.1", 0)) as listener:
        redirect_uri = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/callback"
        try:
            client = await register_client(settings, oauth, f"The developer of {manifest.slug}", redirect_uri)
            provider = Provider(settings, oauth, client)
            open_page(await provider.sign_in_url(redirect_uri, state, verifier))
            code = code_in(await asyncio.wait_for(answers.get(), _SECONDS), oauth)
            return (await provider.exchange(redirect_uri, code, verifier)).access_token
        except ProviderError as error:
            raise InvalidInput.at("oauth", f"{oauth.provider} {error}.") from None
        except TimeoutError:
            raise InvalidInput.at("oauth", "Nobody signed in within five minutes. Try again.") from None
