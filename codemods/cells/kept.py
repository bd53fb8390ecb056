"""A cell that is repeated elsewhere: kept on an object, or given as an argument."""

from __future__ import annotations

from collections.abc import Sequence

import libcst as cst

from codemods.attributes import drop_unread, only_for
from codemods.cells.chain import (
    OWN_WEIGHTS,
    Chain,
    assigned_names,
    backward_mention,
    is_in_a_loop,
    renew,
    repetition_around,
)
from codemods.core import build
from codemods.core.code import Code
from codemods.core.editor import Editor, printed
from codemods.core.imports import add_import, imported
from codemods.core.layout import laid_out
from codemods.core.names import fresh, identifiers, substituted
from codemods.core.nodes import (
    Declined,
    Expression,
    Statement,
    body_of,
    dotted,
    keywords,
    last_name,
    parameters,
    positional,
    stored_names,
    stores,
    targets_of,
    value_of,
    walk,
)
from codemods.standalone import require_no_argument, require_settled, set_from_outside, written_out

_PLAIN_CELLS = ("LSTMCell", "BasicLSTMCell", "GRUCell", "BasicRNNCell")


def is_kept_on_the_object(code: Code, origin: cst.Call) -> bool:
    names = assigned_names(code.statements(origin)[0])
    return len(names) == 1 and names[0].startswith("self.")


def listed_for_training(code: Code, origin: cst.Call) -> list[Expression]:
    """Where any method picks the weights of an attribute that holds nothing but this cell."""
    file, names = code.file(origin), assigned_names(code.statement(origin))
    own = [name for name in names if len(file.assignments.get(name, ())) == 1]
    picks = (a for a in file.every(cst.Attribute) if a.attr.value in OWN_WEIGHTS)
    return [pick for pick in picks if dotted(pick.value) in own]


def construct_in_user(
    editor: Editor, origin: cst.Call, user: cst.Call, is_each_new: bool = False
) -> None:
    code, (name,) = editor.code, assigned_names(editor.code.statement(origin))
    maker, module = code.scope(origin), code.file(origin).module
    chain = Chain(code, origin, body_of(maker)[-1])
    mentions = [node for node in walk(module) if dotted(node) == name]
    outside = [node for node in mentions if code.statements(node)[0] not in chain.assignments]
    passed = [node for node in outside if code.contains(user, node)]
    renewed = passed if is_each_new else _repeated_in(code, user)
    if code.file(user) is not code.file(origin) or not set(renewed) <= set(outside):
        raise Declined("the cell is repeated under another name")
    is_plain = is_each_new and len(chain.assignments) == 1  # on a line of its own, at any length
    construction = origin if is_plain else chain.inlined(name)
    if (
        not construction
        or set(outside) & set(stores(module))
        or not isinstance(maker, cst.FunctionDef)
    ):
        raise Declined("the cell is not constructed by one expression")
    if rebound := chain.changed_before():
        raise Declined(f"`{min(rebound)}` changes between constructing the cell and using it")
    kept = {
        dotted(value_of(s)): targets_of(s)[0]
        for s in body_of(maker)
        if "".join(assigned_names(s)).startswith("self.")
    }
    local = {*stored_names(maker), *parameters(maker)} - {"self"}
    construction = substituted(construction, {key: kept[key] for key in local & kept.keys()})
    construction = written_out(code, maker, construction)
    require_no_argument(construction, local)
    require_settled(code, construction, maker)
    if (owner := code.owner(maker)) and (changed := set_from_outside(code, construction, owner)):
        raise Declined(f"constructing the cell reads {changed}")
    units = _output_size(construction) if is_each_new else None
    asked = (node for node in walk(module, cst.Attribute) if dotted(node) == f"{name}.output_size")
    sizes = {node: units for node in asked if units}
    path = code.file(origin).path
    is_dropped = (
        len(passed) + len(sizes) == len(outside)
        and not (code.project and code.project.has_attribute_elsewhere(name[5:], path))
        and _drop(editor, maker, [*chain.assignments, *only_for(maker, origin, written=True)])
    )
    if is_dropped:
        renewed = passed
        for size, value in sizes.items():
            editor.replace(size, value)
    if is_each_new and renewed[1:] and "\n" in printed([construction]) and owner:
        making = _define_method(editor, owner, user, name, construction)
        for node in renewed:
            editor.replace(node, making)
        if not is_dropped:
            editor.replace(origin, making)
            drop_unread(editor, maker, origin, written=True)
    elif is_each_new:
        stem, statement = name.removeprefix("self."), code.statement(user)
        for node, end in zip(renewed, ("_fw", "_bw") if renewed[1:] else ("",), strict=False):
            own = fresh(editor, code.scope(user), stem + end, name + end)
            editor.insert_before(statement, [laid_out(code, build.assign(own, construction), user)])
            editor.replace(node, build.name(own))
    for node in () if is_each_new else renewed:
        renew(editor, node, construction)


def _output_size(construction: Expression) -> Expression | None:
    """Of a plain cell, so that none is kept only to be asked for it."""
    if not isinstance(construction, cst.Call) or last_name(construction) not in _PLAIN_CELLS:
        return None
    given = positional(construction)
    is_projected = "num_proj" in keywords(construction) or any(a.star for a in construction.args)
    return given[0] if len(given) == 1 and dotted(given[0]) and not is_projected else None


def _drop(editor: Editor, method: cst.FunctionDef, statements: Sequence[Statement]) -> bool:
    """With the method, if nothing else is in it and the one that it overrides does nothing."""
    code, left = editor.code, [s for s in body_of(method) if s not in statements]
    owner, has_only_words = code.owner(method), len(left) <= bool(method.get_docstring())
    if has_only_words and owner and code.project and len(parameters(method)) == 1:
        if code.project.overrides_a_stub(owner.name.value, method.name.value):
            editor.remove(method, with_comments=True)
            return True
    for statement in statements if left else ():
        editor.remove(statement)
    return bool(left)


def _define_method(
    editor: Editor, owner: cst.ClassDef, user: cst.Call, name: str, construction: Expression
) -> Expression:
    code, method = editor.code, editor.code.function(user)
    if not method or code.owner(method) is not owner:
        raise Declined("the cell is used outside the class that constructs it")
    title = "_" + fresh(editor, owner, f"make_{name.removeprefix('self.').strip('_')}", name)
    if title in _taken(code, owner):
        raise Declined(f"`{title}` is taken")
    body = [laid_out(code, build.returning(construction), method, 1)]
    editor.insert_before(method, [build.function(title, ["self"], body)], gap=1)
    return build.call(f"self.{title}")


def _taken(code: Code, owner: cst.ClassDef) -> frozenset[str]:
    inherited = code.project.attributes(owner.name.value) if code.project else set()
    return identifiers(code.file(owner).module) | inherited


def second_on_the_object(editor: Editor, origin: cst.Call, users: Sequence[cst.Call]) -> None:
    """The backward direction gets an attribute of its own, constructed beside the first."""
    code, statement = editor.code, editor.code.statement(origin)
    (name,), module = assigned_names(statement), code.file(origin).module
    owner, *others = {code.owner(code.function(call)) for call in (origin, *users)}
    given = [backward_mention(user, {name}) for user in users]
    if not owner or others:
        raise Declined("the cell is not given for both directions by its own class")
    is_set_again = sum(dotted(store) == name for store in stores(module)) > 1
    if is_set_again or set_from_outside(code, given[0], owner):
        raise Declined(f"`{name}` is set in more than one place")
    taken = _taken(code, owner)
    second = "self." + fresh(editor, owner, name.removeprefix("self.") + "_bw", name, taken)
    making = build.assign(second, value_of(statement) or origin)
    editor.insert_after(statement, [laid_out(code, making, statement)])
    for mention in given:
        editor.replace(mention, build.name(second))


def _repeated_in(code: Code, user: cst.Call) -> list[Expression]:
    given = [item.value for item in user.args]
    scope, first = code.scope(user), "".join(map(dotted, given[:1]))
    renewed = [
        node
        for node in walk(scope, cst.Name | cst.Attribute)
        if (repetition := repetition_around(code, node))
        if repetition.listed.elements[0].value is node
        if code.contains(user, node) or first in identifiers(code.statements(node)[0])
    ]
    if not renewed and len(given) > 1 and given[0].deep_equals(given[1]):
        renewed = [given[1]]
    if not renewed and given and is_in_a_loop(code, user, scope):
        renewed = [given[0]]
    if not renewed:
        raise Declined("the cell is not repeated where it is used")
    return renewed


def copy_for_each_use(editor: Editor, user: cst.Call) -> None:
    """For a cell that arrives as an argument: one that is not yet built can be copied."""
    code, renewed = editor.code, _repeated_in(editor.code, user)
    if imported(code.file(user)).get("copy") != "copy":
        add_import(editor, code.file(user), "import copy")
    for node in renewed:
        renew(editor, node, build.call("copy.deepcopy", node))
