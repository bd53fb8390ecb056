"""What the analysis and the probe must read alike in a syntax tree."""

import ast

RUN = "__rf_run__"  # stands for IPython's `%run`
MADE_UP_TEXT = "made_up"  # begins each text that a build makes up
# Fields whose order or presence changed between versions.
_FIELDS = {
    "Call": ("func", "args", "starargs", "keywords", "kwargs"),
    "FunctionDef": ("decorator_list", "args", "body"),
    "ClassDef": ("decorator_list", "bases", "body"),
    "arguments": ("defaults",),
    "ExceptHandler": ("type", "body"),
    "JoinedStr": ("values",),
}
_OBJECTS = (ast.Call, ast.Name, ast.Attribute)
_LOOPS = (ast.For, ast.While, ast.comprehension)


def numbered(tree):
    # type: (ast.AST) -> list[ast.AST]
    """A file's calls and loops, in an order on which all Python versions agree.

    Positions will not do: old interpreters give no end column, and differ on a call's line.
    """
    found = []  # type: list[ast.AST]
    pending = [tree]
    while pending:
        node = pending.pop()
        is_call = isinstance(node, ast.Call) and not _was_statement(node)
        if is_call or isinstance(node, _LOOPS) or is_repetition(node):
            found.append(node)
        children = []  # type: list[object]
        for field in _FIELDS.get(type(node).__name__, node._fields):
            value = getattr(node, field, None)
            children.extend(value if isinstance(value, list) else [value])
        pending.extend(child for child in reversed(children) if isinstance(child, ast.AST))
    return found


def is_repetition(node):
    # type: (ast.AST) -> bool
    """`[item] * count` and `[One(), Other()] * count` count as calls: they can tie layers."""
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Mult):
        return False
    lists = [side for side in (node.left, node.right) if isinstance(side, ast.List)]
    return any(
        side.elts and all(isinstance(e, ast.Call if side.elts[1:] else _OBJECTS) for e in side.elts)
        for side in lists
    )


def _was_statement(call):
    # type: (ast.Call) -> bool
    return isinstance(call.func, ast.Name) and call.func.id in ("print", "exec")


def expects_refusal(statement):
    # type: (ast.AST) -> bool
    """To create a variable or else reuse it is correct, so that refusal has to be raised."""
    for handler in getattr(statement, "handlers", ()):
        caught = ast.dump(handler.type) if handler.type else "'Exception'"
        retries = "reuse" in ast.dump(handler) or "get_variable" in ast.dump(handler)
        reraises = isinstance(handler.body[-1], ast.Raise)
        if ("'ValueError'" in caught and not reraises) or ("'Exception'" in caught and retries):
            return True
    return False
