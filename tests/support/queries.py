"""Short ways to ask queryData."""


async def figures(member, dataset, group, *measures, **more):
    """By the value of the one grouping: its measure, or a list of several."""
    found = await member.call(
        "queryData", dataset=dataset, group_by=[group], measures=list(measures), limit=1000, **more
    )
    return {key: values if len(values) > 1 else values[0] for key, *values in found["rows"]}


async def totals(member, dataset, *measures, **more):
    return (await member.call("queryData", dataset=dataset, measures=list(measures), **more))["totals"]
