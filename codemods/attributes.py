"""Moves a constructor call out of code that runs again: to `__init__`, `build` or before it."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache
from itertools import dropwhile

import libcst as cst

from codemods.calls import Argument
from codemods.core import build
from codemods.core.code import Code
from codemods.core.editor import Editor
from codemods.core.layout import laid_out
from codemods.core.names import free_names, fresh, identifiers, loop_index, mentions
from codemods.core.nodes import (
    Declined,
    Expression,
    Loop,
    Node,
    Statement,
    body_of,
    dotted,
    enclosed,
    last_name,
    parameters,
    reads,
    replaced,
    stored_names,
    stores,
    targets_of,
    value_of,
    walk,
)
from codemods.shapes import in_terms_of_shape, require_only_sizes
from codemods.slicing import HoistTarget, satisfy
from codemods.standalone import (
    condition_of,
    is_set_in,
    require_every_pass,
    require_no_argument,
    require_settled,
    set_from_outside,
    written_out,
)

# Names that a Keras layer or model has a use for.
_TAKEN = "layers loss losses metrics name optimizer variables weights dtype input output history"
LIBRARY_BASES = ("Layer", "Model", "Module", "object")
_RUN_BY_KERAS = ("__call__", "build", "predict", "predict_on_batch", "compute_output_shape")
_SHAPE = "input_shape"


def own_name(code: Code, target: HoistTarget) -> str:
    """That of `name = <the call>` or `self.name = <the call>`, if it means nothing else."""
    statement, scope = code.statement(target.call), code.scope(target.call)
    names = list(map(dotted, targets_of(statement)))
    is_own = not target.keyword and value_of(statement) is target.call and len(names) == 1
    if not is_own or len(code.block(statement)) == 1:
        return ""
    if "." in names[0]:
        stored = code.file(scope).stores.get(names[0].rpartition(".")[2], ())
        setters = [store for store in stored if isinstance(store, cst.Attribute)]
        count = sum(dotted(value_of(code.statements(setter)[0])) != "None" for setter in setters)
    else:
        count = [*stored_names(scope), *(p.name.value for p in walk(scope, cst.Param))].count(
            names[0]
        )
    return names[0] if count == 1 else ""


def _method(owner: cst.ClassDef, name: str) -> cst.FunctionDef | None:
    methods = (node for node in body_of(owner) if isinstance(node, cst.FunctionDef))
    return next((method for method in methods if method.name.value == name), None)


def _holder(code: Code, target: HoistTarget) -> tuple[cst.FunctionDef, cst.ClassDef]:
    method = code.function(target.call)
    if not method or not (owner := code.owner(method)):
        raise Declined("it is not made in a method")
    return method, owner


def _attribute(editor: Editor, owner: cst.ClassDef, hint: str, target: HoistTarget) -> str:
    """A class with relatives keeps clear of all in its file. A base from elsewhere may use any."""
    file, project = editor.code.file(owner), editor.code.project
    may_be_a_layer = last_name(target.call) not in ("Variable", "add_weight")
    if place := may_be_a_layer and project and project.counter_of_layers(owner.name.value):
        raise Declined(f"{place} picks layers by their position, which a new one would shift")
    of_heirs = project.attributes(owner.name.value) if project else set()
    own = {kind.name.value for kind in file.every(cst.ClassDef)}
    bases = [base.value for base in owner.bases]
    has_relatives = of_heirs or any(
        last_name(b) not in LIBRARY_BASES or dotted(b) in own for b in bases
    )
    home = file.module if has_relatives or not project else owner
    if any(last_name(base) not in {*LIBRARY_BASES, *own} for base in bases):
        hint = f"{owner.name.value.lower()}_{hint}"
    return fresh(editor, home, hint, target.key, {*_TAKEN.split(), *_members(home), *of_heirs})


@lru_cache(maxsize=1)  # each repair of a file asks
def _members(home: Node) -> frozenset[str]:
    used = (a.attr.value for a in walk(home, cst.Attribute) if dotted(a.value) == "self")
    return frozenset({*used, *(function.name.value for function in walk(home, cst.FunctionDef))})


def _each(
    editor: Editor, loop: Node | None, made: Expression
) -> tuple[Expression, Expression | None]:
    """What makes one for each pass, and the index that picks this pass's."""
    if loop is None:
        return made, None
    if not isinstance(loop, Loop):
        raise Declined("a `while` loop does not say how many to make")
    name, first = loop_index(editor, loop)
    is_zero = first.deep_equals(cst.Integer("0"))
    index = cst.Name(name) if is_zero else build.expression("{i} - {first}", i=name, first=first)
    item = loop.target if free_names(made) & identifiers(loop.target) else "_"
    return build.expression(
        "[{made} for {item} in {items}]", made=made, item=item, items=loop.iter
    ), index


def _reset(
    editor: Editor, target: HoistTarget, name: str, loop: Node | None, index: Expression | None
) -> None:
    """Give it its first value again, where it was made."""
    code, first = editor.code, Argument(target.call, "initial_value", 0).given
    statement, scope = code.statement(target.call), code.scope(target.call)

    def resetting(held: build.Part) -> Statement:
        if last_name(target.call) != "Variable":
            return build.line(build.expression("{held}.reset_state()", held=held))
        if first is None:
            raise Declined("its first value is not written in the call")
        return build.line(build.expression("{held}.assign({first})", held=held, first=first))

    if not isinstance(loop, cst.CompFor):
        held = build.expression("{name}[{index}]", name=name, index=index) if index else name
        editor.insert_before(statement, [resetting(held)])
        return
    outside = identifiers(replaced(scope, {code.parent(loop): cst.Name("None")}))
    if taken := outside & identifiers(loop.target):
        raise Declined(f"a loop that resets them would overwrite `{min(taken)}`")
    each = cst.Name(fresh(editor, scope, "each"))
    items = cst.Tuple([cst.Element(each), cst.Element(enclosed(loop.target))], (), ())
    body = cst.IndentedBlock([resetting(each)])
    editor.insert_before(statement, [cst.For(items, build.call("zip", name, loop.iter), body)])


def _replace(editor: Editor, target: HoistTarget, name: str, index: Expression | None) -> None:
    """Use `name`, or its item at `index`, where the thing was made."""
    own, statement = own_name(editor.code, target), editor.code.statement(target.call)
    value = (
        build.expression("{name}[{index}]", name=name, index=index) if index else build.name(name)
    )
    if not own or index:
        satisfy(editor, target, value)
        return
    editor.remove(statement)
    for use in reads(editor.code.scope(statement)):
        if use.value == own:
            editor.replace(use, value)


def _making(
    code: Code, target: HoistTarget, name: str, value: Expression, beside: Node, deeper: int = 0
) -> Statement:
    making = laid_out(code, build.assign(name, value), beside, deeper)
    old = code.statement(target.call)
    if own_name(code, target) and isinstance(old, cst.SimpleStatementLine):
        return making.with_changes(trailing_whitespace=old.trailing_whitespace)
    return making


def to_owner(
    editor: Editor, target: HoistTarget, loop: Node | None = None, restart: bool = False
) -> None:
    """Make it an attribute: in `__init__`, or in `build` if it needs the input's shape."""
    code = editor.code
    method, owner = _holder(code, target)
    receiver, *arguments = parameters(method)
    made, index = _each(editor, loop, target.expression)
    made, home = written_out(code, method, made, parameters(method)), "__init__"
    if arguments and method.name.value == "call" and arguments[0] in free_names(made):
        if any(
            dotted(s) == arguments[0] and code.row(s) < code.row(target.call)
            for s in stores(method)
        ):
            raise Declined(f"making it depends on `{arguments[0]}`, which has changed by then")
        builder = _method(owner, home := "build")
        shape = list(parameters(builder))[1] if builder else _SHAPE
        made = in_terms_of_shape(made, arguments[0], shape)
    require_no_argument(made, arguments)
    if method.name.value == "call" and is_set_in(_method(owner, "build"), made):
        home = "build"
    require_settled(code, made, method, ("__init__", home))
    condition = condition_of(code, target.call, method, made)
    read = cst.Tuple([cst.Element(part) for part in (made, condition) if part])
    if home == "__init__" and (changed := set_from_outside(code, read, owner)):
        if method.name.value != "call":
            raise Declined(f"making it reads {changed}")
        home = "build"
    name = own_name(code, target) or (f"{target.hint}_layers" if index else target.hint)
    if index or not name.startswith(f"{receiver}."):
        name = f"{receiver}.{_attribute(editor, owner, name, target)}"
    making = _making(code, target, name, made, method, 1 + bool(condition))
    if not target.keyword:
        drop_unread(editor, method, target.call, written=not restart)
    append_to(editor, owner, method, home, build.when(condition, making) if condition else making)
    if restart:
        _reset(editor, target, name, loop, index)
    _replace(editor, target, name, index)


def only_for(method: cst.FunctionDef, moved: cst.Call, written: bool = False) -> list[Statement]:
    """What was worked out only for the call that has moved. Calls stay, unless `written` there."""
    gone, found = set(walk(moved)), []
    for statement, value, uses in _assignments(method):
        if uses <= gone and (written or not walk(value, cst.Call)):
            found.append(statement)
            gone |= set(walk(statement))
    return found


@lru_cache(maxsize=1)  # each repair in a method asks
def _assignments(method: cst.FunctionDef) -> list[tuple[Statement, Expression, set[cst.Name]]]:
    """To local names that are read, the last first, each with its value and those reads."""
    by_name, found = defaultdict(set), []
    for use in reads(method):
        by_name[use.value].add(use)
    for statement in reversed(body_of(method)):
        names, value = list(map(dotted, targets_of(statement))), value_of(statement)
        uses = set[cst.Name]().union(*(by_name[name] for name in names))
        if value and uses and all(map(str.isidentifier, names)):
            found.append((statement, value, uses))
    return found


def drop_unread(
    editor: Editor, method: cst.FunctionDef, moved: cst.Call, written: bool = False
) -> None:
    for statement in only_for(method, moved, written):
        editor.remove(statement)


def append_to(
    editor: Editor, owner: cst.ClassDef, user: cst.FunctionDef, name: str, line: Statement
) -> None:
    receiver, home = next(iter(parameters(user))), _method(owner, name)
    project = editor.code.project
    if heir := project and project.heir_that_skips(owner.name.value, name, user.name.value):
        raise Declined(f"the subclass `{heir}` never runs this class's `{name}`")
    if home is None and name == "build":
        editor.append_to_new_method(user, build.function(name, [receiver, _SHAPE], []), line)
    elif home is None:
        inherit = [cst.parse_statement("super().__init__(*args, **kwargs)")] if owner.bases else []
        header = cst.parse_statement(f"def __init__({receiver}, *args, **kwargs): pass")
        first = next(member for member in body_of(owner) if isinstance(member, cst.FunctionDef))
        empty = cst.ensure_type(header, cst.FunctionDef).with_changes(
            body=cst.IndentedBlock(inherit)
        )
        editor.append_to_new_method(first, empty, line)
    elif walk(home, cst.Return) or not body_of(home):
        raise Declined(f"`{name}` may return before its end")
    elif next(iter(parameters(home))) != receiver:
        raise Declined(f"`{name}` has another name for the object")
    elif later := _from_the_first_run(owner, home, user):
        changed = {dotted(part) for statement in later for part in _changed_by(statement)}
        if needed := changed.intersection(map(dotted, walk(line, cst.Attribute))) - {""}:
            raise Declined(f"`{name}` runs the object before it has set `{min(needed)}`")
        editor.insert_before(later[0], [line])
    else:
        editor.insert_after(body_of(home)[-1], [line])


def _changed_by(statement: Statement) -> list[Node]:
    """What it assigns to, or to an item of, or calls a method of."""
    stored = (s.value if isinstance(s, cst.Subscript) else s for s in stores(statement))
    methods = (call.func for call in walk(statement, cst.Call))
    held = (m.value for m in methods if isinstance(m, cst.Attribute))
    return [*stored, *(part for part in held if dotted(part).startswith("self."))]


def _from_the_first_run(
    owner: cst.ClassDef, home: cst.FunctionDef, user: cst.FunctionDef
) -> list[Statement]:
    """The lines of `home` from the first that comes to `user`, as to build the weights on zeros."""
    receiver = next(iter(parameters(home)))
    callable_as: dict[str, Node] = {}
    for method in (member for member in body_of(owner) if isinstance(member, cst.FunctionDef)):
        callable_as[f"{receiver}.{method.name.value}"] = method
    if entry := _method(owner, "__call__") or _method(owner, "call"):
        by_keras = (receiver, *(f"{receiver}.{name}" for name in _RUN_BY_KERAS))
        callable_as = dict.fromkeys(by_keras, entry) | callable_as
    for line in body_of(home):
        if isinstance(line, cst.FunctionDef):
            callable_as[line.name.value] = line
        for function in walk(line, cst.Lambda)[:1]:
            callable_as |= dict.fromkeys(map(dotted, targets_of(line)), function)
    return list(dropwhile(lambda line: user not in _run_by(line, callable_as), body_of(home)))


def _run_by(line: Node, callable_as: dict[str, Node]) -> list[Node]:
    pending = [line]
    for node in pending:
        defined = [*walk(node, cst.Lambda), *walk(node, cst.FunctionDef)]
        put_off = {call for f in defined if f not in pending[1:] for call in walk(f, cst.Call)}
        for call in (call for call in walk(node, cst.Call) if call not in put_off):
            called = callable_as.get(dotted(call.func))
            pending += [called] if called and called not in pending[1:] else []
    return pending


def before_function(
    editor: Editor, target: HoistTarget, loop: Node | None = None, restart: bool = False
) -> None:
    """Make it once for each time that the function around it is defined."""
    code = editor.code
    function = next(
        (a for a in code.ancestors(target.call) if isinstance(a, cst.FunctionDef | cst.Lambda)),
        None,
    )
    if function is None or isinstance(
        code.holder(statement := code.statement(function)), cst.ClassDef
    ):
        raise Declined("it is not made in a function")
    made, index = _each(editor, loop, target.expression)
    made, outside = written_out(code, function, made), code.scope(statement)
    require_no_argument(made, parameters(function))
    require_settled(code, made, statement)
    condition = condition_of(code, target.call, function, made)
    own = "" if index else own_name(code, target)
    name = own if own.isidentifier() else target.hint
    if name != own or mentions(outside)[own] > mentions(function.body)[own]:
        if name in identifiers(outside) and isinstance(function, cst.FunctionDef):
            name = f"{function.name.value}_{name}"
        name = fresh(editor, outside, name, target.key)
    gap = (
        0
        if function is not statement
        else 2
        if isinstance(code.holder(statement), cst.Module)
        else 1
    )
    making = _making(code, target, name, made, statement, bool(condition))
    editor.insert_before(statement, [build.when(condition, making) if condition else making], gap)
    if restart:
        _reset(editor, target, name, loop, index)
    _replace(editor, target, name, index)


def before_loop(editor: Editor, target: HoistTarget, loop: Node) -> None:
    code = editor.code
    made = written_out(code, loop, target.expression)
    name = own_name(code, target) or fresh(editor, code.scope(loop), target.hint, target.key)
    condition = condition_of(code, target.call, loop, made)
    making = _making(code, target, name, made, loop, bool(condition))
    editor.insert_before(
        code.statement(loop), [build.when(condition, making) if condition else making]
    )
    _replace(editor, target, name, None)


def at_first_use(editor: Editor, target: HoistTarget, loop: Node | None = None) -> None:
    """Keep it on the object, and make it if it is not there. Only sizes may come from an input."""
    code, statement = editor.code, editor.code.statement(target.call)
    method, owner = _holder(code, target)
    receiver = next(iter(parameters(method)))
    require_only_sizes(
        code, method, target.expression, identifiers(loop.target) if isinstance(loop, Loop) else ()
    )
    name, index = own_name(code, target) or target.hint, _each(editor, loop, target.expression)[1]
    if index and loop:
        require_every_pass(code, target.call, loop)
        name = f"{receiver}.{_attribute(editor, owner, f'{name}_list', target)}"
        is_new = build.expression("len({name}) == {index}", name=name, index=index)
        adding = build.line(build.call(f"{name}.append", target.expression))
        editor.insert_before(statement, [build.when(is_new, laid_out(code, adding, statement, 1))])
        satisfy(editor, target, build.expression("{name}[{index}]", name=name, index=index))
    elif name.startswith(f"{receiver}."):
        editor.wrap([statement], build.if_none(name))
    else:
        name = f"{receiver}.{_attribute(editor, owner, name, target)}"
        making = _making(code, target, name, target.expression, statement, 1)
        editor.insert_before(statement, [build.if_none(name, making)])
        satisfy(editor, target, name)
    constructor = _method(owner, "__init__")
    if not constructor or name not in map(dotted, stores(constructor)):
        append_to(
            editor, owner, method, "__init__", build.assign(name, cst.List([]) if index else "None")
        )
