"""Makes a variable once and passes it to its uses, through as many calls as lie between.

Each function on the way gains a parameter that defaults to making the variable as before,
so its other callers go on working.
"""

from __future__ import annotations

import libcst as cst

from codemods.calls import CallEdge, add_parameter
from codemods.core import build
from codemods.core.code import Code
from codemods.core.editor import Editor, printed
from codemods.core.imports import import_beside, imported, mxnet_variable
from codemods.core.names import binder, free_names, fresh, identifiers, substituted
from codemods.core.nodes import (
    Declined,
    Expression,
    Loop,
    Node,
    Statement,
    body_of,
    dotted,
    last_name,
    read_names,
    stored_names,
    targets_of,
    text_of,
    value_of,
)
from codemods.slicing import HoistTarget, IsPure, around, lift, mutated, owns_comments, satisfy
from codemods.standalone import is_conditional, require_settled


def _argument(edge: CallEdge, parameter: str) -> Expression:
    """What the call gives for a parameter."""
    called = edge.call.func
    if edge.is_bound and parameter == edge.parameters[0]:
        if edge.name == "__call__" and not isinstance(called, cst.Call):
            return called
        if not isinstance(called, cst.Attribute) or edge.name == "__init__":
            raise Declined("making it depends on an object that each use constructs")
        return called.value
    default = None if any(item.star for item in edge.call.args) else edge.default(parameter)
    if given := edge.slot(parameter).given or default:
        return given
    raise Declined(f"the call's value for `{parameter}` is not written in the call")


def _in_caller(editor: Editor, edge: CallEdge, expression: Expression) -> Expression:
    """Rewrite an expression of the callee's in the caller's terms."""
    caller, callee = editor.code.file(edge.call), editor.code.file(edge.callee)
    uses_mxnet = any(full.startswith("mxnet") for full in imported(callee).values())
    if caller is not callee and uses_mxnet and last_name(expression) in ("Variable", "var"):
        expression = expression.with_changes(func=build.name(mxnet_variable(editor, edge.call)))
    _require_same_meaning(editor.code, edge, expression)
    read = read_names(expression)
    return substituted(expression, {p: _argument(edge, p) for p in edge.parameters if p in read})


def _require_same_meaning(code: Code, edge: CallEdge, expression: Expression) -> None:
    """The caller may have a `self`, a `size` or a `PREFIX` of its own."""
    caller, callee = code.file(edge.call), code.file(edge.callee)
    for name in sorted(free_names(expression).difference(edge.parameters)):
        is_same = binder(code, name, edge.callee.body) is binder(code, name, edge.call)
        if caller is not callee:
            sources = {imported(file).get(name) for file in (caller, callee)} - {None}
            is_known = name in identifiers(caller.module) or name == "mx"
            is_same = is_same and is_known and len(sources) < 2 and name not in caller.assignments
        if not is_same:
            raise Declined(f"making it depends on `{name}`")


def _assigned_name(code: Code, target: HoistTarget) -> str | None:
    """The name in `name = <the call>`, if the function assigns it nowhere else."""
    statement = code.statement(target.call)
    name = "".join(map(dotted, targets_of(statement)[:1]))
    is_own = not target.keyword and value_of(statement) is target.call
    return name if is_own and stored_names(code.scope(statement)).count(name) == 1 else None


def _code_of(function: cst.FunctionDef) -> list[Statement]:
    """The body after its docstring."""
    if not (body := body_of(function)):
        raise Declined("the function stands on one line")
    return body[function.get_docstring() is not None :] or body


def pass_each(editor: Editor, edge: CallEdge, targets: list[HoistTarget]) -> list[HoistTarget]:
    """Give the callee a parameter for each thing. Returns what the caller has to make."""
    code, raised = editor.code, []
    for target in targets:
        statement = code.statement(target.call)
        outer = [a for a in code.ancestors(statement) if code.contains(edge.callee, a)]
        if any(
            isinstance(a, cst.For | cst.While) or (isinstance(a, cst.With) and target.inherits)
            for a in outer
        ):
            raise Declined("it is made inside a loop or a `with` block")
        own = _assigned_name(code, target)
        name = (
            own
            if own and own not in edge.parameters
            else fresh(editor, edge.callee, target.hint, target.key)
        )
        add_parameter(editor, edge.callee, name, "None")
        if name == own:
            editor.wrap([statement], build.if_none(name))
        else:
            editor.insert_before(
                statement, [build.if_none(name, build.assign(name, target.expression))]
            )
            satisfy(editor, target, name)
        expression = _in_caller(editor, edge, target.expression)
        raised.append(HoistTarget(edge.call, name, expression, name, target.key, target.inherits))
    return raised


def pass_bundle(
    editor: Editor, edge: CallEdge, targets: list[HoistTarget], is_pure: IsPure
) -> list[HoistTarget]:
    """Move the making into a function of its own, whose result the callee takes."""
    code, function, body = editor.code, edge.callee, _code_of(edge.callee)
    lifted = lift(editor, body, targets, is_pure)
    if not lifted.names:
        raise Declined("the function keeps nothing of what it makes")
    wanted, holder = free_names(*lifted.statements), code.holder(function)
    is_method = bool(code.owner(function)) and edge.name != "__init__"
    parameters = [p for n, p in enumerate(edge.parameters) if p in wanted or (is_method and not n)]
    anchor = holder if isinstance(holder, cst.ClassDef) and not is_method else function
    stem = anchor.name.value.strip("_").lower() if anchor.name.value != "__call__" else "make"
    factory, results = (
        fresh(editor, code.holder(anchor), f"{stem}_variables"),
        build.listed(lifted.names),
    )
    definition = build.function(factory, parameters, [*lifted.statements, build.returning(results)])
    editor.insert_before(
        anchor, [definition], gap=2 if isinstance(code.holder(anchor), cst.Module) else 1
    )

    name = fresh(editor, function, "variables")
    add_parameter(editor, function, name, "None")
    own = build.call(
        f"{parameters[0]}.{factory}" if is_method else factory, *parameters[is_method:]
    )
    # A list that the function goes on to change must not carry over to the next call.
    tables = {
        dotted(t)
        for s in lifted.statements
        if isinstance(value_of(s), cst.BaseDict)
        for t in targets_of(s)
    }
    copies = [
        build.assign(n, build.call("dict" if n in tables else "list", n)) for n in lifted.mutated
    ]
    editor.insert_before(
        body[0],
        [build.if_none(name, build.assign(name, own)), build.assign(results, name), *copies],
        over_comments=owns_comments(code, body[0]),
    )

    given = [_argument(edge, parameter) for parameter in parameters]
    maker = (
        cst.Attribute(given[0], cst.Name(factory))
        if is_method
        else _reference(editor, edge, factory)
    )
    call, hint = (
        build.call(maker, *given[is_method:]),
        next(filter(None, map(text_of, given)), stem),
    )
    return [
        HoistTarget(
            edge.call,
            name,
            call,
            f"{hint}_weights",
            printed([call]),
            any(t.inherits for t in targets),
        )
    ]


def _reference(editor: Editor, edge: CallEdge, factory: str) -> Expression:
    """How the caller names a new function that stands beside the callee."""
    called, caller, new = edge.call.func, editor.code.file(edge.call), cst.Name(factory)
    outer = editor.code.function(edge.callee)
    if outer and not editor.code.contains(outer, edge.call):
        raise Declined(
            f"`{edge.name}` is defined inside `{outer.name.value}`, out of the caller's reach"
        )
    if caller is editor.code.file(edge.callee):
        return new
    if isinstance(called, cst.Attribute):
        return called.with_changes(attr=new)
    for alias in caller.every(cst.ImportAlias):
        if (alias.evaluated_alias or alias.evaluated_name) == dotted(called):
            import_beside(editor, alias, factory)
    return new


def out_of_loop(editor: Editor, loop: Node, targets: list[HoistTarget], is_pure: IsPure) -> None:
    statement = editor.code.statement(loop)
    outer = next((a for a in editor.code.ancestors(loop) if isinstance(a, cst.BaseComp)), None)
    lifted = lift(editor, [statement] if outer else body_of(loop), targets, is_pure, outer)
    if isinstance(loop, Loop) and free_names(*lifted.statements) & identifiers(loop.target):
        raise Declined("making it depends on the loop's variable")
    editor.insert_before(statement, lifted.statements)


def before_first_use(editor: Editor, targets: list[HoistTarget]) -> None:
    """Several places in one function need the same things; the first of them makes each."""
    code = editor.code
    for key in dict.fromkeys(target.key for target in targets):
        alike = sorted(
            (t for t in targets if t.key == key), key=lambda t: code.file(t.call).extent(t.call)
        )
        first, statement = alike[0], code.run_between([target.call for target in alike])[0]
        name = _assigned_name(code, first)
        if name and code.statement(first.call) is statement:
            alike = alike[1:]
        else:
            name = fresh(editor, code.scope(statement), first.hint, key)
            making = build.assign(name, first.expression)
            for block in code.ancestors(first.call):
                if (
                    first.inherits
                    and isinstance(block, cst.With)
                    and code.contains(statement, block)
                ):
                    making = around(block, [making])
            editor.insert_before(statement, [making])
        for target in alike:
            satisfy(editor, target, name)


def beside_function(editor: Editor, targets: list[HoistTarget], is_pure: IsPure) -> None:
    """For a function that is called from where no argument can be added.

    They go to the top level, or as far as the names that a closure reads allow.
    """
    code, call = editor.code, targets[0].call
    if not (function := code.function(call)):
        raise Declined("it is made at the top level already")
    lifted = lift(editor, _code_of(function), targets, is_pure)
    read = free_names(*lifted.statements)
    binders = {binder(code, name, call) for name in read}
    if function in binders or lifted.mutated:
        raise Declined("making it depends on the function's arguments")
    home = next((a for a in code.ancestors(function) if a in binders), code.file(call).module)
    if not (place := code.member(body_of(home), function)):
        raise Declined("the function stands on one line")
    others = {name for other in body_of(home) if other is not place for name in identifiers(other)}
    if taken := [n for n in lifted.names if n in others or binder(code, n, function)]:
        raise Declined(f"`{taken[0]}` means something else beside the function")
    if isinstance(home, cst.FunctionDef):
        _require_ready_at_its_definition(code, home, place, targets, read)
    for value in filter(None, map(value_of, lifted.statements)):
        require_settled(code, value, place)
    editor.insert_before(place, lifted.statements, gap=2 if isinstance(home, cst.Module) else 1)


def _require_ready_at_its_definition(
    code: Code, home: cst.FunctionDef, place: Statement, targets: list[HoistTarget], read: set[str]
) -> None:
    """A closure reads its names when it is called, and only in the branches that it takes."""
    if not isinstance(place, cst.FunctionDef):
        raise Declined("the function is defined inside a block")
    if any(is_conditional(code, target.call, place) for target in targets):
        raise Declined("it is made only under a condition")
    later = [statement for statement in body_of(home) if code.start(statement) > code.start(place)]
    defined = (s.name.value for s in later if isinstance(s, cst.FunctionDef | cst.ClassDef))
    if changed := read.intersection([*defined, *(n for s in later for n in mutated(s))]) - {"self"}:
        raise Declined(f"making it reads `{min(changed)}`, which is set after the function")
