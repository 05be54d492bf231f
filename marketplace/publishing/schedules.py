"""Checking a manifest's schedules against the tools that its server offers."""

from collections.abc import Iterator, Sequence

from marketplace.catalogue.manifest import Manifest
from marketplace.catalogue.releases import FrozenTool
from services.base.refusals import FieldError
from services.tools.tool import IDEMPOTENCY_KEY


def schedule_problems(manifest: Manifest, tools: Sequence[FrozenTool]) -> Iterator[FieldError]:
    required = {tool.name: tool.input_schema.get("required", ()) for tool in tools}
    for key, schedule in manifest.schedules.items():
        if needed := [name for name in required.get(schedule.tool, ()) if name != IDEMPOTENCY_KEY]:
            yield FieldError(
                f"schedules.{key}",
                f"A schedule gives its tool no arguments, and {schedule.tool} requires {needed[0]}. Make it optional.",
            )
