"""Makes a variable once and passes it to its uses, through as many calls as lie between.

Each function on the way gains a parameter that defaults to making the variable as before,
so its other callers go on working.
"""

from __future__ import annotations

import ast
import re

from codemods import blocks
from codemods.calls import CallEdge, add_parameter
from codemods.declined import Declined
from codemods.editor import Editor, Source
from codemods.imports import mxnet_variable
from codemods.literals import operand
from codemods.names import free_names, fresh, identifiers, scope_of, substituted
from codemods.slicing import HoistTarget, IsPure, Lifted, lift, satisfy


def _argument(edge: CallEdge, parameter: str) -> ast.expr | str:
    """What the call gives for a parameter, as a node of the caller's or as text."""
    if edge.receivers and parameter == edge.parameters[0]:
        if edge.callee.name == "__call__" and not isinstance(edge.call.func, ast.Call):
            return edge.call.func
        if not isinstance(edge.call.func, ast.Attribute) or edge.callee.name == "__init__":
            raise Declined("making it depends on an object that each use constructs")
        return edge.call.func.value
    given = edge.slot(parameter).given
    if given is not None:
        return given
    spec = edge.callee.args
    defaults = dict(
        zip(reversed([p.arg for p in spec.args]), reversed(spec.defaults), strict=False)
    )
    if parameter not in defaults or any(keyword.arg is None for keyword in edge.call.keywords):
        raise Declined(f"the call's value for `{parameter}` is not written in the call")
    return edge.callee_source.text(defaults[parameter])


def _in_caller(editor: Editor, edge: CallEdge, expression: str) -> str:
    """Rewrite an expression of the callee's in the caller's terms."""
    if (
        edge.source.file.path != edge.callee_source.file.path
        and "mxnet" in edge.callee_source.file.text
    ):
        spelling = mxnet_variable(editor, edge.source)
        expression = re.sub(r"^[\w.]*\b(Variable|var)(?=\()", spelling, expression)
    local = {
        n.id
        for n in ast.walk(edge.callee)
        if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    }
    names = free_names(f"({expression})")
    known = identifiers(edge.source.file.tree) | {*edge.parameters, "mx"}
    if names & local or names - known:
        raise Declined(f"making it depends on `{min(names & local or names - known)}`")
    read = identifiers(ast.parse(f"({expression})"))
    given = {name: _argument(edge, name) for name in edge.parameters if name in read}
    texts = {n: g if isinstance(g, str) else operand(edge.source, g) for n, g in given.items()}
    return substituted(expression, texts)


def _assigned_name(source: Source, hoist_target: HoistTarget) -> str | None:
    """The name in `name = <the call>`, if the function assigns it nowhere else."""
    statement = source.statement(hoist_target.call)
    if (
        hoist_target.keyword
        or not isinstance(statement, ast.Assign)
        or statement.value is not hoist_target.call
    ):
        return None
    name = getattr(statement.targets[0], "id", None)
    stores = [n for n in ast.walk(scope_of(source, statement)) if getattr(n, "id", "") == name]
    return name if sum(isinstance(getattr(n, "ctx", 0), ast.Store) for n in stores) == 1 else None


def pass_each(editor: Editor, edge: CallEdge, needs: list[HoistTarget]) -> list[HoistTarget]:
    """Give the callee a parameter for each thing. Returns the caller's needs."""
    source, function, raised = edge.callee_source, edge.callee, []
    for hoist_target in needs:
        statement = source.statement(hoist_target.call)
        around = [a for a in source.ancestors(statement) if source.contains(function, a)]
        binding = (ast.For, ast.While, ast.With) if hoist_target.inherits else (ast.For, ast.While)
        if any(isinstance(block, binding) for block in around):
            raise Declined("it is made inside a loop or a `with` block")
        own = _assigned_name(source, hoist_target)
        own = None if own in edge.parameters else own
        name = own or fresh(editor, function, hoist_target.hint, hoist_target.key)
        add_parameter(editor, source, function, name, "None")
        if own:
            blocks.wrap(editor, source, [statement], f"if {name} is None:")
        else:
            default = [
                f"if {name} is None:",
                f"{blocks.indent_unit(source)}{name} = {hoist_target.expression}",
            ]
            blocks.insert_before(editor, source, statement, default)
            satisfy(editor, source, hoist_target, name)
        expression = _in_caller(editor, edge, hoist_target.expression)
        raised.append(
            HoistTarget(edge.call, name, expression, name, hoist_target.key, hoist_target.inherits)
        )
    return raised


def pass_bundle(
    editor: Editor, edge: CallEdge, needs: list[HoistTarget], is_pure: IsPure
) -> list[HoistTarget]:
    """Move the making into a function of its own, whose result the callee takes."""
    source, function = edge.callee_source, edge.callee
    body, unit = blocks.code_of(function), blocks.indent_unit(source)
    lifted = lift(editor, source, body, needs, is_pure)
    if not lifted.names:
        raise Declined("the function keeps nothing of what it makes")
    wanted = free_names("\n".join(lifted.lines))
    is_method = source.is_method(function) and function.name != "__init__"
    parameters = [p for n, p in enumerate(edge.parameters) if p in wanted or (is_method and not n)]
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

    given = [_argument(edge, parameter) for parameter in parameters]
    texts = [item if isinstance(item, str) else edge.source.text(item) for item in given]
    target = f"{texts[0]}.{factory}" if is_method else _reference(editor, edge, factory)
    call = f"{target}({', '.join(texts[is_method:])})"
    constants = [g.value for g in given if isinstance(g, ast.Constant) and isinstance(g.value, str)]
    hint = f"{(constants or [stem])[0]}_weights"
    return [
        HoistTarget(
            edge.call, name, call, hint, call, any(hoist_target.inherits for hoist_target in needs)
        )
    ]


def _copies(lifted: Lifted) -> list[str]:
    """A list that the function goes on to change must not carry over to the next call."""
    code = "\n".join(lifted.lines)
    return [f"{n} = {'dict' if f'{n} = {{' in code else 'list'}({n})" for n in lifted.mutated]


def _reference(editor: Editor, edge: CallEdge, factory: str) -> str:
    """How the caller names a new function that stands beside the callee."""
    called = edge.call.func
    if edge.source.file.path == edge.callee_source.file.path:
        return factory
    if isinstance(called, ast.Attribute):
        return f"{edge.source.text(called.value)}.{factory}"
    for node in edge.source.parents:
        if isinstance(node, ast.alias) and (node.asname or node.name) == getattr(called, "id", ""):
            end = edge.source.extent(node)[1]
            editor.splice(edge.source, end, end, f", {factory}")
    return factory


def out_of_loop(
    editor: Editor, source: Source, loop: ast.AST, needs: list[HoistTarget], is_pure: IsPure
) -> None:
    statement = source.statement(loop)
    inside = loop.body if isinstance(loop, ast.For | ast.While) else [statement]
    ignored = source.parents[loop] if isinstance(loop, ast.comprehension) else None
    lifted = lift(editor, source, inside, needs, is_pure, ignored)
    varying = identifiers(loop.target) if isinstance(loop, ast.For | ast.comprehension) else set()
    if free_names("\n".join(lifted.lines)) & varying:
        raise Declined("making it depends on the loop's variable")
    blocks.insert_before(editor, source, statement, lifted.lines)


def before_first_use(editor: Editor, source: Source, needs: list[HoistTarget]) -> None:
    """Several places in one function need the same things; the first of them makes each."""
    for key in dict.fromkeys(hoist_target.key for hoist_target in needs):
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
        for hoist_target in alike:
            satisfy(editor, source, hoist_target, name)


def to_module(editor: Editor, source: Source, needs: list[HoistTarget], is_pure: IsPure) -> None:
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
