"""HTTP clients for the servers that tests start."""

import httpx2

# Otherwise each client reads the system's certificates, which takes longer than most tests.
_TLS = httpx2.create_ssl_context(trust_env=False)


def http_client(**options):
    return httpx2.AsyncClient(**{"verify": _TLS, "trust_env": False, "timeout": 60} | options)


class ToLoopback(httpx2.AsyncHTTPTransport):
    """Every host name is this machine, as not every system resolves `*.localhost`. The Host header stays as it was."""

    def __init__(self):
        super().__init__(verify=_TLS)

    async def handle_async_request(self, request):
        url = request.url.copy_with(host="127.0.0.1")
        return await super().handle_async_request(
            httpx2.Request(request.method, url, headers=request.headers, stream=request.stream)
        )
