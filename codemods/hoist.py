"""Makes a variable once and passes it to its uses, through as many calls as lie between.

Each function on the way gains a parameter that defaults to making the variable as before,
so its other callers go on working.
"""

from __future__ import annotations

import ast
import re

from codemods import blocks
from codemods.calls import Hop, add_parameter
from codemods.declined import Declined
from codemods.editor import Editor, Source
from codemods.lifting import IsPure, Lifted, Need, lift, satisfy
from codemods.wording import (
    free_names,
    fresh,
    identifiers,
    mxnet_variable,
    operand,
    scope_of,
    substituted,
)


def _argument(hop: Hop, parameter: str) -> ast.expr | str:
    """What the call gives for a parameter, as a node of the caller's or as text."""
    if hop.receivers and parameter == hop.parameters[0]:
        if hop.callee.name == "__call__" and not isinstance(hop.call.func, ast.Call):
            return hop.call.func
        if not isinstance(hop.call.func, ast.Attribute) or hop.callee.name == "__init__":
            raise Declined("making it depends on an object that each use constructs")
        return hop.call.func.value
    given = hop.slot(parameter).given
    if given is not None:
        return given
    spec = hop.callee.args
    defaults = dict(
        zip(reversed([p.arg for p in spec.args]), reversed(spec.defaults), strict=False)
    )
    if parameter not in defaults or any(keyword.arg is None for keyword in hop.call.keywords):
        raise Declined(f"the call's value for `{parameter}` is not written in the call")
    return hop.callee_source.text(defaults[parameter])


def _in_caller(editor: Editor, hop: Hop, expression: str) -> str:
    """Rewrite an expression of the callee's in the caller's terms."""
    if (
        hop.source.file.path != hop.callee_source.file.path
        and "mxnet" in hop.callee_source.file.text
    ):
        spelling = mxnet_variable(editor, hop.source)
        expression = re.sub(r"^[\w.]*\b(Variable|var)(?=\()", spelling, expression)
    local = {
        n.id
        for n in ast.walk(hop.callee)
        if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    }
    names = free_names(f"({expression})")
    known = identifiers(hop.source.file.tree) | {*hop.parameters, "mx"}
    if names & local or names - known:
        raise Declined(f"making it depends on `{min(names & local or names - known)}`")
    read = identifiers(ast.parse(f"({expression})"))
    given = {name: _argument(hop, name) for name in hop.parameters if name in read}
    texts = {n: g if isinstance(g, str) else operand(hop.source, g) for n, g in given.items()}
    return substituted(expression, texts)


def _assigned_name(source: Source, need: Need) -> str | None:
    """The name in `name = <the call>`, if the function assigns it nowhere else."""
    statement = source.statement(need.call)
    if need.keyword or not isinstance(statement, ast.Assign) or statement.value is not need.call:
        return None
    name = getattr(statement.targets[0], "id", None)
    stores = [n for n in ast.walk(scope_of(source, statement)) if getattr(n, "id", "") == name]
    return name if sum(isinstance(getattr(n, "ctx", 0), ast.Store) for n in stores) == 1 else None


def pass_each(editor: Editor, hop: Hop, needs: list[Need]) -> list[Need]:
    """Give the callee a parameter for each thing. Returns the caller's needs."""
    source, function, raised = hop.callee_source, hop.callee, []
    for need in needs:
        statement = source.statement(need.call)
        around = [a for a in source.ancestors(statement) if source.contains(function, a)]
        binding = (ast.For, ast.While, ast.With) if need.inherits else (ast.For, ast.While)
        if any(isinstance(block, binding) for block in around):
            raise Declined("it is made inside a loop or a `with` block")
        own = _assigned_name(source, need)
        own = None if own in hop.parameters else own
        name = own or fresh(editor, function, need.hint, need.key)
        add_parameter(editor, source, function, name, "None")
        if own:
            blocks.wrap(editor, source, [statement], f"if {name} is None:")
        else:
            default = [
                f"if {name} is None:",
                f"{blocks.indent_unit(source)}{name} = {need.expression}",
            ]
            blocks.insert_before(editor, source, statement, default)
            satisfy(editor, source, need, name)
        expression = _in_caller(editor, hop, need.expression)
        raised.append(Need(hop.call, name, expression, name, need.key, need.inherits))
    return raised


def pass_bundle(editor: Editor, hop: Hop, needs: list[Need], is_pure: IsPure) -> list[Need]:
    """Move the making into a function of its own, whose result the callee takes."""
    source, function = hop.callee_source, hop.callee
    body, unit = blocks.code_of(function), blocks.indent_unit(source)
    lifted = lift(editor, source, body, needs, is_pure)
    if not lifted.names:
        raise Declined("the function keeps nothing of what it makes")
    wanted = free_names("\n".join(lifted.lines))
    is_method = source.is_method(function) and function.name != "__init__"
    parameters = [p for n, p in enumerate(hop.parameters) if p in wanted or (is_method and not n)]
    owner = source.parents[function]
    anchor = owner if isinstance(owner, ast.ClassDef) and not is_method else function
    stem = anchor.name.strip("_").lower() if anchor.name != "__call__" else "make"
    factory = fresh(editor, source.parents[anchor], f"{stem}_variables")
    made = [*lifted.lines, "return " + ", ".join(lifted.names)]
    gap = [""] * (2 if isinstance(source.parents[anchor], ast.Module) else 1)
    definition = [f"def {factory}({', '.join(parameters)}):", *blocks.indented(made, unit), *gap]
    blocks.insert_before(editor, source, anchor, definition)

    name = fresh(editor, function, "variables")
    add_parameter(editor, source, function, name, "None")
    own_call = f"{parameters[0]}.{factory}" if is_method else factory
    lines = [
        f"if {name} is None:",
        f"{unit}{name} = {own_call}({', '.join(parameters[is_method:])})",
    ]
    lines += [f"{', '.join(lifted.names)} = {name}", *_copies(lifted)]
    blocks.insert_before(editor, source, body[0], lines)

    given = [_argument(hop, parameter) for parameter in parameters]
    texts = [item if isinstance(item, str) else hop.source.text(item) for item in given]
    target = f"{texts[0]}.{factory}" if is_method else _reference(editor, hop, factory)
    call = f"{target}({', '.join(texts[is_method:])})"
    constants = [g.value for g in given if isinstance(g, ast.Constant) and isinstance(g.value, str)]
    hint = f"{(constants or [stem])[0]}_weights"
    return [Need(hop.call, name, call, hint, call, any(need.inherits for need in needs))]


def _copies(lifted: Lifted) -> list[str]:
    """A list that the function goes on to change must not carry over to the next call."""
    code = "\n".join(lifted.lines)
    return [f"{n} = {'dict' if f'{n} = {{' in code else 'list'}({n})" for n in lifted.mutated]


def _reference(editor: Editor, hop: Hop, factory: str) -> str:
    """How the caller names a new function that stands beside the callee."""
    called = hop.call.func
    if hop.source.file.path == hop.callee_source.file.path:
        return factory
    if isinstance(called, ast.Attribute):
        return f"{hop.source.text(called.value)}.{factory}"
    for node in hop.source.parents:
        if isinstance(node, ast.alias) and (node.asname or node.name) == getattr(called, "id", ""):
            end = hop.source.extent(node)[1]
            editor.splice(hop.source, end, end, f", {factory}")
    return factory


def out_of_loop(
    editor: Editor, source: Source, loop: ast.AST, needs: list[Need], is_pure: IsPure
) -> None:
    statement = source.statement(loop)
    inside = loop.body if isinstance(loop, ast.For | ast.While) else [statement]
    ignored = source.parents[loop] if isinstance(loop, ast.comprehension) else None
    lifted = lift(editor, source, inside, needs, is_pure, ignored)
    varying = identifiers(loop.target) if isinstance(loop, ast.For | ast.comprehension) else set()
    if free_names("\n".join(lifted.lines)) & varying:
        raise Declined("making it depends on the loop's variable")
    blocks.insert_before(editor, source, statement, lifted.lines)


def before_first_use(editor: Editor, source: Source, needs: list[Need]) -> None:
    """Several places in one function need the same things; the first of them makes each."""
    for key in dict.fromkeys(need.key for need in needs):
        alike = sorted((n for n in needs if n.key == key), key=lambda n: source.extent(n.call))
        first, statement = alike[0], blocks.run_between(source, [n.call for n in alike])[0]
        name = _assigned_name(source, first)
        if name and source.statement(first.call) is statement:
            alike = alike[1:]
        else:
            name = fresh(editor, scope_of(source, statement), first.hint, key)
            lines = [f"{name} = {first.expression}"]
            for block in source.ancestors(first.call):
                if (
                    first.inherits
                    and isinstance(block, ast.With)
                    and source.contains(statement, block)
                ):
                    lines = blocks.header_of(source, block) + blocks.indented(
                        lines, blocks.indent_unit(source)
                    )
            blocks.insert_before(editor, source, statement, lines)
        for need in alike:
            satisfy(editor, source, need, name)


def to_module(editor: Editor, source: Source, needs: list[Need], is_pure: IsPure) -> None:
    """For a function that is called from where no argument can be added."""
    function = source.function(needs[0].call)
    top = source.member(source.file.tree.body, needs[0].call)
    if not function or not top:
        raise Declined("it is made at the top level already")
    lifted = lift(editor, source, blocks.code_of(function), needs, is_pure)
    local = {p.arg for p in ast.walk(top) if isinstance(p, ast.arg)}
    others = {name for s in source.file.tree.body if s is not top for name in identifiers(s)}
    if free_names("\n".join(lifted.lines)) & local or set(lifted.names) & others or lifted.mutated:
        raise Declined("making it depends on the function's arguments")
    blocks.insert_before(editor, source, top, [*lifted.lines, "", ""])
