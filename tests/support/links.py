"""Upload and download links, used as a script would use them: with no token."""

import httpx2


async def send(method, url, **options):
    async with httpx2.AsyncClient(trust_env=False, timeout=60) as http:
        return await http.request(method, url, **options)


async def uploaded(member, content, filename="bill.pdf"):
    """The file's id."""
    link = await member.call("createUploadLink", filename=filename)
    (await send("PUT", link["url"], content=content)).raise_for_status()
    return link["file_id"]


async def downloaded(member, **arguments):
    return (await send("GET", (await member.call("getDownloadLink", **arguments))["url"])).raise_for_status()
