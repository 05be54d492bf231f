from services.tools.module import Module
from workspaces.records.queries.describing import describe_data
from workspaces.records.queries.tools import query_data

MODULE = Module(title="Queries", tools=[describe_data, query_data])
