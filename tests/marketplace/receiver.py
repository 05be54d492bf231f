"""An address that events are posted to."""

from standardwebhooks import Webhook
from starlette.requests import Request
from starlette.responses import Response


class Receiver:
    def __init__(self):
        self.received, self.status = [], 204

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        self.received.append((await request.body(), dict(request.headers)))
        await Response(status_code=self.status)(scope, receive, send)

    def events(self, secret):
        return [Webhook(secret).verify(*message) for message in self.received]
