"""nginx on loopback with the settings that we ship, passing each request to the next instance in turn."""

import asyncio
import os
import shutil
from contextlib import asynccontextmanager
from itertools import pairwise
from pathlib import Path

from tests.support.business import eventually
from tests.support.http_clients import http_client

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
_SHIPPED = Path(__file__).parents[2] / "infra/nginx.conf"
_CONFIGURATION = """
    daemon off; master_process off; pid nginx.pid; events {{}}
    http {{
        access_log off;
        client_body_temp_path body; proxy_temp_path proxy;
        fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
        upstream tradehall {{ {servers} keepalive 8; }}
        server {{ listen 127.0.0.1:{port}; add_header X-Instance $upstream_addr always; include "{shipped}"; }}
    }}"""


@asynccontextmanager
async def balancing(folder, port, urls):
    servers = " ".join(f"server {url.removeprefix('http://')};" for url in urls)
    (folder / "nginx.conf").write_text(_CONFIGURATION.format(servers=servers, port=port, shipped=_SHIPPED))
    process = await asyncio.create_subprocess_exec(NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr")

    async def listening():
        assert process.returncode is None, "nginx did not start."
        return (folder / "nginx.pid").exists()

    try:
        await eventually(listening)
        yield
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()


class Traffic:
    """Makes HTTP clients, and notes which instance answered each of their requests."""

    def __init__(self, url):
        self.url = url
        self.answers = []

    def client(self, **options):
        async def note(response):
            self.answers.append(response)

        hooks = {"response": [note]}
        return http_client(base_url=self.url, event_hooks=hooks, **options)

    def instances(self, mcp_method=None):
        """In order, for every request or for those of one MCP method."""
        return [
            answer.headers["x-instance"]
            for answer in self.answers
            if mcp_method in (None, answer.request.headers.get("mcp-method"))
        ]

    def took_turns(self, mcp_method=None):
        seen = self.instances(mcp_method)
        return len(seen) > 1 and all(one != other for one, other in pairwise(seen))

    async def steer_away_from(self, instance):
        """Afterwards it is the other instance's turn."""
        async with self.client() as http:
            while (await http.get("/healthz")).headers["x-instance"] != instance:
                pass
