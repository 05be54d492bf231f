"""Sending a manifest to an installation with a publisher token."""

from pathlib import Path
from typing import Any

import httpx2

from services.base.jsonio import dumps, parse
from services.base.refusals import InvalidInput
from services.tools.validation import screen
from tradehall.problems import SetupProblem

MANIFEST = "tradehall-app.json"


def load_manifest(path: Path) -> Any:
    file = path / MANIFEST if path.is_dir() else path
    try:
        screen(given := parse(file.read_text(encoding="utf-8-sig")))
    except (OSError, UnicodeError) as error:
        raise InvalidInput(f"{file} cannot be read: {error}.") from None
    return given


class PublisherApi:
    def __init__(self, server: str, token: str) -> None:
        if not (token and token.isascii() and token.isprintable()):
            raise SetupProblem("Give a publisher token with --token, or in TRADEHALL_PUBLISHER_TOKEN.")
        self.server = server.rstrip("/")
        headers = {"authorization": f"Bearer {token.strip()}", "content-type": "application/json"}
        self._http = httpx2.Client(headers=headers, timeout=60)

    def ask(self, path: str, wanted: str, body: object = None) -> dict[str, Any]:
        """A POST if there is a body. An answer without the key `wanted` is some other server's."""
        try:
            url = f"{self.server}/api/apps/{path}"
            response = self._http.get(url) if body is None else self._http.post(url, content=dumps(body))
            answer: dict[str, Any] = response.json()
            if response.is_success and wanted in answer:
                return answer
            raise SetupProblem(f"{answer['code']}: {answer['detail']}")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise SetupProblem(f"{self.server} could not be reached: {error}") from None
        except (ValueError, KeyError, TypeError):
            raise SetupProblem(
                f"{self.server} did not answer as Tradehall does. Give the installation's own URL."
            ) from None
