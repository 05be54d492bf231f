"""What Shop orders and Bank feed share: requests to customers' addresses, and calls back from a job."""

import asyncio
import ssl
from dataclasses import replace

import httpx2
import pytest

from marketplace.examples.connector import outbound
from marketplace.examples.connector.outbound import Unreachable, is_public, read_url, request
from marketplace.examples.link import Call, Refused
from tests.support.certificates import write_certificate


def test_only_public_addresses_count_as_public():
    private = "127.0.0.1 10.1.2.3 100.64.0.1 169.254.1.1 0.0.0.0 224.0.0.1 ::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1"
    assert [address for address in (*private.split(), "2002:a00:1::") if is_public(address)] == []
    assert all(map(is_public, ("93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822")))


async def test_a_certificate_must_be_trusted_and_for_the_name_and_an_answer_has_a_limit(tmp_path, monkeypatch):
    write_certificate(certificate := tmp_path / "localhost.pem")
    serving, heard = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    serving.load_cert_chain(certificate)

    async def answer(reader, writer):
        heard.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\nContent-Length: 5\r\n\r\nhello")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0, ssl=serving) as server:
        port = server.sockets[0].getsockname()[1]
        origins = [f"https://localhost:{port}", f"https://127.0.0.1:{port}"]
        monkeypatch.setenv("APP_PRIVATE_ORIGINS", ", ".join(origins))
        named, numbered = (read_url(origin, "It") for origin in origins)
        with pytest.raises(Unreachable, match="secure connection"):
            await request("GET", named)
        monkeypatch.setattr(outbound, "_certificates", lambda: ssl.create_default_context(cafile=certificate))
        with pytest.raises(Unreachable, match="secure connection"):
            await request("GET", numbered)
        response = await request("GET", named)
        assert (response.status_code, response.text, len(heard)) == (302, "hello", 1)
        assert f"Host: localhost:{port}".encode() in heard[0]
        monkeypatch.setattr(outbound, "MAX_BYTES", 4)
        with pytest.raises(Unreachable, match="sent more than"):
            await request("GET", named)


async def test_only_a_job_waits_when_it_calls_too_often():
    slow_down = {"code": "rate_limited", "detail": "Too many calls.", "retry_after": 0}
    answers = [*(httpx2.Response(429, json=slow_down) for _ in range(3)), httpx2.Response(200, json={"done": True})]
    async with httpx2.AsyncClient(transport=httpx2.MockTransport(lambda _: answers.pop(0))) as http:
        call = Call("workspace", "installation", "person", "call", "https://acme.example", {}, "token", http)
        with pytest.raises(Refused, match="Too many calls"):
            await call.run("getCompany")
        assert await replace(call, patient=True).run("getCompany") == {"done": True}
