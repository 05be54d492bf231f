"""Templates compiled to quicker Python. A page writes thousands of values and makes hundreds of calls."""

import re

from jinja2 import Undefined, nodes
from jinja2.compiler import CodeGenerator, Frame
from markupsafe import Markup, escape

_needs_escaping = re.compile("[&<>'\"]").search


def as_html(value: object) -> str:
    """What `{{ value }}` writes: the text of `escape`, without the cost of a `Markup` where nothing would change."""
    if type(value) is Markup or (type(value) is str and not _needs_escaping(value)):
        return value
    # A plain Undefined comes only from an `if` with no `else`. An unknown name is a strict one, and fails below.
    if value is None or type(value) is Undefined:
        return ""
    return str(value) if type(value) in (int, float) else escape(value)


class Compiler(CodeGenerator):
    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        super().visit_Template(node, frame)
        # Should Jinja come to use another name, it escapes by itself as before.
        self.writeline(f"from {__name__} import as_html as escape")

    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:
        """A plain call. Jinja's own first asks whether the function wants the context, which only our filters do."""
        self.visit(node.node, frame)
        # Each argument is written with a comma before it.
        self.write("(*()")
        self.signature(node, frame, {"caller": "caller"} if forward_caller else None)
        self.write(")")
