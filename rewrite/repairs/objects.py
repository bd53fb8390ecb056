"""Separating by object: the one that was meant, or a class that no longer fixes its name."""

from __future__ import annotations

import ast

import libcst as cst

from codemods.calls import Argument, remove_keyword, set_argument
from codemods.cells.local import unused_twins
from codemods.core import build
from codemods.core.editor import Editor
from codemods.core.nodes import Declined, dotted, last_name, positional, targets_of, text_of
from rewrite.model.duplicate import Duplicate
from rewrite.model.flow import Instance
from rewrite.model.kinds import StepKind
from rewrite.model.trace import Step
from rewrite.repairs import naming
from rewrite.repairs.context import RepairContext, Strategy
from rewrite.source.syntax import argument_of

Context = RepairContext[Duplicate]


def call_the_twin(context: Context, editor: Editor) -> None:
    """`self.bn2` is called twice, and `self.bn1`, made on the line before, never."""
    code, copies = context.code, context.violation.divergences[0]
    called = [getattr(context.node(copy.step), "func", None) for copy in copies]
    name = dotted(called[0])
    if not name or list(map(dotted, called)) != [name, name]:
        raise Declined("the uses do not call one object")
    making = context.file(copies[0].step).assignments.get(name, [])
    block = code.block(making[0]) if len(making) == 1 else []
    for statement, twin in unused_twins(code, making[0]) if block else ():
        if (offset := block.index(statement) - block.index(making[0])) in (-1, 1):
            editor.replace(called[offset > 0] or build.name(name), build.name(twin))
            return
    raise Declined("no object like it is left over")


def drop_the_fixed_name(context: Context, editor: Editor) -> None:
    """Without the name in `super().__init__(name=...)`, Keras counts the objects."""
    made = context.violation.divergences[0][1].accesses[0]
    kind = last_name(context.call(made.path[-1]))
    for syntax in context.usage.matching(kind, r"class\s+", r"\b"):
        for call in (node for node in syntax.parents if isinstance(node, ast.Call)):
            is_inside = any(getattr(a, "name", "") == kind for a in syntax.ancestors(call))
            if is_inside and getattr(argument_of(call, "name"), "value", None) == made.name:
                if getattr(call.func, "attr", "") == "__init__":
                    step = Step(StepKind.CALL, syntax.site(call))
                    return remove_keyword(editor, Argument(context.call(step), "name"))
    raise Declined("the class does not fix its name")


def name_the_weights(context: Context, editor: Editor) -> None:
    for copies in context.violation.divergences:
        for number, copy in enumerate(copies, 1):
            for access in copy.accesses:
                if len(access.path) - len(copy.prefix) > context.violation.in_loop:
                    raise Declined("the weights are made in a helper")
                _name_the_weight(context, editor, copy, context.call(access.path[-1]), number)


def _name_the_weight(
    context: Context, editor: Editor, copy: Instance, call: cst.Call, number: int
) -> None:
    leading = [text_of(given) is not None for given in positional(call)[:2]]
    slot = Argument(call, "name", leading.index(True) if any(leading) else None)
    kept = targets_of(context.code.statements(call)[0])
    own = last_name(kept[0]).strip("_") if kept else ""
    if context.violation.in_loop:
        label = naming.Labeller(context, editor).label(copy, number)
        set_argument(editor, slot, naming.renamed(context, slot, own or "weight", label, False))
    elif slot.given is None or number > 1:
        is_free = own and not any(r.name.endswith(f"/{own}") for r in copy.accesses)
        name = own if is_free else f"{text_of(slot.given) or 'weight'}_{number}"
        set_argument(editor, slot, build.quoted(context.code.file(call), name))


NAME_THE_WEIGHTS = [Strategy("Give each weight a name of its own", name_the_weights, True)]
