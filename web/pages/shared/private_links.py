"""What the pages behind private links share."""

from uuid import UUID

from fastapi import Response
from limits import RateLimitItemPerMinute

from web.pages.kit import PublicPage
from workspaces.documents.printing import Printable

_VISITS, _PDFS = RateLimitItemPerMinute(60), RateLimitItemPerMinute(10)


async def count_visit(page: PublicPage) -> None:
    await page.runtime.limiter.hit(_VISITS, "shared invoice", page.ip_address)


def private(response: Response) -> Response:
    response.headers.update({"x-robots-tag": "noindex, nofollow", "referrer-policy": "no-referrer"})
    return response


async def private_pdf(page: PublicPage, record_id: UUID, printed: Printable) -> Response:
    await page.runtime.limiter.hit(_PDFS, "shared pdf", record_id.hex, what="downloads")
    return private(page.download(await printed.pdf(), printed.filename, "application/pdf"))
