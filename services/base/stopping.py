"""How long a worker takes to stop."""

from pydantic import Field

from services.base.settings import FromEnvironment

# For the calls under way. An app may take 120 seconds to answer.
STOP_SECONDS = 130


class StoppingSettings(FromEnvironment):
    # Requests are still served for this long, while a load balancer notices that /readyz fails.
    drain_seconds: int = Field(0, ge=0, le=300)
