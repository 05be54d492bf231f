"""What an agent reads before it starts, how many tools it can call, and how well it finds them."""

from pathlib import Path

from benchmarks.harness import Bench, print_table
from services.base.jsonio import loads
from services.calls.callers import caller_for_token
from services.calls.pipeline import call_tool
from services.tools.listing import ALL, listed

ORDER = 12
# Model-written and model-labelled, without sight of the synonyms. Tuning the search to them would spoil the measure.
_QUERIES = Path(__file__).with_name("tool_queries.tsv")
_FOUND_AT_LEAST = 52


async def run(bench: Bench) -> None:
    runtime, shop = bench.runtime, bench.shop
    caller = await caller_for_token(runtime.database, runtime.settings, shop.workspace.slug, shop.token)
    permitted = await runtime.tools_for(caller)
    lists = {name: listed(permitted, name.split(",")) for name in ("default", "sales,stock", ALL)}
    sizes = {name: sum(tool.prompt_bytes for tool in tools) / 1000 for name, tools in lists.items()}
    bench.expect(sizes["default"] <= 20, "a default list of at most 20 KB")
    for_people = sum(tool.people_only for tool in runtime.tools.values())
    print_table(
        "An owner's lists of tools",
        ["List", "Tools", "KB that a model reads"],
        ([name, len(tools), sizes[name]] for name, tools in lists.items()),
        f"The owner's agent can call {len(permitted)} of {len(runtime.tools)} tools. {for_people} are for people only.",
    )
    first, in_five, size = 0, 0, 0
    cases = [line.split("\t") for line in _QUERIES.read_text().splitlines()]
    for query, right in cases:
        body = (await call_tool(runtime, caller, "findTools", {"query": query})).body or b""
        names = [hit["name"] for hit in loads(body)["items"]]
        first, in_five, size = first + (names[:1] == [right]), in_five + (right in names), size + len(body)
    bench.expect(in_five >= _FOUND_AT_LEAST, f"findTools right on {_FOUND_AT_LEAST} of {len(cases)} queries")
    print_table(
        "Finding a tool",
        ["Queries", "Right tool first", "Right tool in the first five", "KB in a result"],
        [[len(cases), first, in_five, size / len(cases) / 1000]],
    )
