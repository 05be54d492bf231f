"""Every declared tool, for tests that go through them all."""

import json
import re

from services.tools.runtime import served_tools
from tradehall.features import all_modules

TOOLS = served_tools(all_modules())
# By a member. The tools for apps only are tested with real apps, in tests/marketplace/.
CALLABLE = [each for each in TOOLS.values() if not (each.internal or each.apps_only)]
RECORD_TYPES = {each.name: each for module in all_modules() for each in module.record_types}


def example_of(declared):
    [text] = re.findall(rf"Example: {declared.name}\((.*)\)$", declared.description)
    return json.loads(text)
