"""Giving `file_id` to every tool that takes a file.

A feature writes its tool with one `Bulky` argument whose name ends in `_base64`, and `filename` if it needs one.
What is served is a copy that takes either that argument or an upload, and runs the feature's own function with base64.
"""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field, create_model

from services.base.refusals import InvalidInput, Refusal
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.definition import Tool
from services.tools.fields import Bulky, View
from services.tools.spelling import spellings_of
from services.tools.tool import CoreTool
from workspaces.files.uploads import mark_used, read_upload

AnyTool = CoreTool[Any, View]


def taking_uploads(tools: Mapping[str, Tool], _: Sequence[RecordType]) -> dict[str, Tool]:
    return {
        tool.name: replace(tool, args=_with_file_id(tool.args, name), run=partial(_run, tool, name))
        for tool in tools.values()
        if isinstance(tool, CoreTool) and not tool.internal
        for name, field in tool.args.model_fields.items()
        if name.endswith("_base64") and Bulky in field.metadata
    }


def _with_file_id(args: Any, content: str) -> Any:
    fields: dict[str, Any] = {
        name: (
            Annotated[(field.annotation | None, *field.metadata, Field(description=field.description))],
            Field(None, validation_alias=field.validation_alias),
        )
        for name, field in args.model_fields.items()
        if name in (content, "filename")
    }
    listed = [spellings_of(name, args.model_fields[name])[0] for name in fields]
    file_id = Field(None, description=f"From createUploadLink, in place of {' and '.join(listed)}.")
    return create_model(args.__name__, __base__=args, **fields, file_id=(UUID | None, file_id))


async def _run(tool: AnyTool, content: str, ctx: Context, args: Any) -> View:
    given, declared = args.given("file_id"), tool.args.model_fields
    if args.file_id is None:
        if content not in given:
            raise InvalidInput.at(content, "Choose a file.", next_step="Give this, or a file_id from createUploadLink.")
        if "filename" in declared and declared["filename"].is_required() and "filename" not in given:
            raise InvalidInput.at("filename", "Give the file's name.")
        return await tool.run(ctx, tool.args.model_construct(**given))
    if content in given:
        raise InvalidInput.at("file_id", "Give the file only once.", next_step="Leave out this or content_base64.")
    filename, data = await read_upload(ctx, args.file_id)
    uploaded = {content: base64.b64encode(data).decode()} | ({"filename": filename} if "filename" in declared else {})
    try:
        view = await tool.run(ctx, tool.args.model_construct(**uploaded | given))
    except Refusal as refusal:
        if [error.field for error in refusal.fields] != [content]:
            raise
        raise refusal.of([replace(refusal.fields[0], field="file_id")]) from None
    if tool.writes and ctx.effects and not ctx.previewed:
        await mark_used(ctx, args.file_id)
    return view
