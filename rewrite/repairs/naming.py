"""New names that read as the author's: taken from what the code calls the result."""

from __future__ import annotations

import ast
import itertools
import re
from typing import NamedTuple

from codemods.calls import Argument
from codemods.editor import Editor
from codemods.literals import numbered, operand, quoted
from codemods.names import loop_index
from rewrite.evidence.loops import DEPTH_WORDS
from rewrite.evidence.pair import loop_words
from rewrite.model.fault import Instance
from rewrite.repairs.context import RepairContext
from rewrite.source.syntax import last_name

# MXNet picks initialiser and weight decay by a name's ending, so only the stem may change.
_ENDING = re.compile(r"(_?(weight|bias|gamma|beta|moving_mean|moving_var|label|parameters)|_|/)$")


class Label(NamedTuple):
    """What sets one copy's names apart: a word, or with `is_index`, a loop's counter."""

    text: str
    is_index: bool = False


def _result_words(context: RepairContext, copy: Instance) -> list[str]:
    source, node = context.source(copy.step), context.node(copy.step)
    statement = source.statement(node)
    statement = statement.body[-1] if isinstance(statement, ast.With) else statement
    targets = [n for t in getattr(statement, "targets", []) for n in getattr(t, "elts", [t])]
    callee = (
        last_name(node)
        if isinstance(node, ast.Call) and len(copy.accesses[0].path) > len(copy.prefix)
        else ""
    )
    return re.findall(r"[a-z][a-z0-9]+", " ".join([callee, *map(last_name, targets[:1])]).lower())


def label_for(
    context: RepairContext, editor: Editor, copy: Instance, number: int, plain: bool
) -> Label:
    if context.violation.in_loop:
        loop = context.node(copy.step)
        layers = isinstance(loop, ast.For | ast.comprehension) and loop_words(loop) & DEPTH_WORDS
        return Label(
            loop_index(editor, context.source(copy.step), loop, "layer" if layers else "i")[0], True
        )
    others = [c for c in context.violation.divergences[0] if c.step.site != copy.step.site]
    taken = {word for other in others for word in _result_words(context, other)}
    own = [word for word in _result_words(context, copy) if word not in taken]
    return Label("_".join(own[:2]) if own and not plain else str(number))


def _unused(context: RepairContext, stem: str, label: str, ending: str) -> str:
    names = [access.name for access in context.trace.accesses]
    counted = re.fullmatch(r"(.*?)(\d+)", stem)
    if counted and label.isdigit():
        options = (f"{counted[1]}{n}" for n in itertools.count(int(counted[2]) + int(label) - 1))
    else:
        first = f"{stem}_{label}" if stem else label
        options = (first + f"_{n}" * (n > 1) for n in itertools.count(1))
    return (
        next(
            o
            for o in options
            if not any(re.search(rf"(^|/){re.escape(o)}($|[/_])", n) for n in names)
        )
        + ending
    )


def literal(
    context: RepairContext, slot: Argument, old: str, label: Label, keep_ending: bool
) -> str:
    """An expression for the constant name `old`, told apart by `label`."""
    match = _ENDING.search(old) if keep_ending or old.endswith(("_", "/")) else None
    stem, ending = (old[: match.start()], match[0]) if match else (old, "")
    ending = f"_{ending}" if ending[:1].isalpha() else ending
    if label.is_index:
        return numbered(slot.source, f"{stem}_" if stem else "layer", label.text, ending)
    return quoted(slot.source, _unused(context, stem, label.text, ending))


def renamed(
    context: RepairContext, slot: Argument, default: str, label: Label, keep_ending: bool
) -> str:
    """An expression for a call's name argument, told apart by `label`."""
    given, source = slot.given, slot.source
    if given is None or isinstance(given, ast.Constant):
        old = given.value if given is not None and isinstance(given.value, str) else default
        return literal(context, slot, old, label, keep_ending)
    if isinstance(given, ast.BoolOp) and isinstance(last := given.values[-1], ast.Constant):
        head = source.text(given)[: -len(source.text(last))]
        return head + literal(context, slot, str(last.value), label, keep_ending)
    if keep_ending or slot.keyword == "prefix":
        return f"{literal(context, slot, '_', label, False)} + {operand(source, given)}"
    written = source.text(given)
    if isinstance(given, ast.JoinedStr) and written[-1] != written[-2]:
        return (
            f"{written[:-1]}_{'{' * label.is_index}{label.text}{'}' * label.is_index}{written[-1]}"
        )
    tail = numbered(source, "_", label.text) if label.is_index else quoted(source, f"_{label.text}")
    return f"{operand(source, given)} + {tail}"
