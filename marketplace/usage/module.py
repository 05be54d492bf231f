from marketplace.usage import reporting, tools
from services.tools.module import Module

MODULE = Module(
    title="Apps' usage",
    tools=[reporting.report_usage, reporting.get_usage_allowance, tools.list_usage_caps, tools.set_usage_cap],
)
