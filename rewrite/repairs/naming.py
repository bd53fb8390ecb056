"""New names that read as the author's: taken from what the code calls the result."""

from __future__ import annotations

import ast
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from string import digits
from typing import NamedTuple

import libcst as cst

from codemods.calls import Argument
from codemods.core.build import added, call, expression, numbered, quoted
from codemods.core.code import File
from codemods.core.editor import Editor, printed
from codemods.core.names import loop_index
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    body_of,
    dotted,
    is_constant,
    last_name,
    parameters,
    positional,
    read_names,
    stored_names,
    targets_of,
    text_of,
    unpacked,
    walk,
)
from codemods.templates import last_text, with_last_text
from rewrite.evidence import words
from rewrite.evidence.pair import loop_words
from rewrite.frameworks import mxnet, tensorflow
from rewrite.model.duplicate import Duplicate
from rewrite.model.flow import Instance
from rewrite.model.kinds import NodeKind
from rewrite.model.pairing import unfed_beside, vacant_beside
from rewrite.model.trace import MXNET, Site
from rewrite.repairs.context import RepairContext

Context = RepairContext[Duplicate]
# MXNet picks initialiser and weight decay by a name's ending, so only the stem may change.
_ENDING = re.compile(r"(_?(weight|bias|gamma|beta|moving_mean|moving_var|label|parameters)|_|/)$")
_IN_A_FILTER = r"""['"][\w/^.*|(]*"""
_PLAIN_END = re.compile(r"(?:%(?:\(\w+\))?[\d.-]*\w|\\.)?([\w/.-]*)$")  # after a field or an escape
_SIZE = re.compile(r"(\dx|^x|_[sk])\d+$")  # of a kernel or a stride
_NUMBER = r"""(%\d*[di]|\{|['"] *\+ *str\()"""  # that is put in when the program runs
_AT_THE_END = r"""{0}(?<=['"_/]{0})['"]"""  # of a text; a pattern is quick if a word begins it
_GROUPS = cst.Arg | cst.Element | cst.Tuple | cst.List | cst.ComparisonTarget
_READING = {*tensorflow.SELECTING, *mxnet.SELECTING, "startswith"}
_MOST_SKIPPED = 3  # further on, a loop may take the number in a pass that was not followed


class Label(NamedTuple):
    """What sets one copy's names apart: a word, or with `is_index`, a loop's counter.

    `results` has what the code calls the first copy's result, and this one's.
    """

    text: str
    is_index: bool = False
    results: tuple[str, str] = ("", "")
    item: str = "layer"  # what the loop counts
    stands_alone: bool = False  # as the whole name, which a filter for the old one does not catch


def _result_name(context: Context, copy: Instance) -> str:
    statement = context.code.statements(context.node(copy.step))[0]
    statement = (
        (body_of(statement) or [statement])[-1] if isinstance(statement, cst.With) else statement
    )
    targets = [part for target in targets_of(statement) for part in unpacked(target)]
    return "".join(map(last_name, targets[:1]))


def _result_words(context: Context, copy: Instance) -> list[str]:
    node = context.node(copy.step)
    callee = (
        last_name(node)
        if isinstance(node, cst.Call) and len(copy.accesses[0].path) > len(copy.prefix)
        else ""
    )
    return re.findall(r"[a-z][a-z0-9]+", f"{callee} {_result_name(context, copy)}".lower())


class Labeller:
    """Tells the copies of one fault apart, by the words that each has to itself."""

    def __init__(self, context: Context, editor: Editor) -> None:
        self._context, self._editor = context, editor
        self._copies = context.violation.divergences[0]

    @cached_property
    def _users(self) -> dict[str, set[Site]]:
        found = defaultdict(set)
        for copy in self._copies:
            for word in _result_words(self._context, copy):
                found[word].add(copy.step.site)
        return found

    def label(self, copy: Instance, number: int, plain: bool = False) -> Label:
        context, site, access = self._context, copy.step.site, copy.accesses[0]
        if context.violation.in_loop:
            loop = context.workspace.node(site)
            said = loop_words(loop) if isinstance(loop, ast.For | ast.comprehension) else set()
            layers, items = said & words.DEPTH, {w.removesuffix("s") for w in said} & words.MEMBER
            index, _ = loop_index(self._editor, context.node(copy.step), "layer" if layers else "i")
            kinds = context.flow.kinds(context.flow.span(copy.prefix, copy.time))
            fitting = [*sorted(items), *["model"] * (NodeKind.OPTIMIZE in kinds)]
            # A filter on variables' names that has the word would catch the new scope.
            free = (w for w in fitting if not any(context.usage.matching(w, _IN_A_FILTER)))
            return Label(index, True, item="layer" if layers else next(free, "layer"))
        if plain:
            return Label(str(number))
        named = access.name.rpartition("/")[2] if access.role == "layer" else ""
        own = [w for w in _result_words(context, copy) if self._users[w] <= {site} and w != named]
        first = next((other for other in self._copies if other.step.site != site), copy)
        results = _result_name(context, first), _result_name(context, copy)
        return Label("_".join(dict.fromkeys(own[:2])) or str(number), results=results)


def _unused(
    context: Context, near: Node, stem: str, label: str, ending: str, is_whole: bool = True
) -> str:
    """`stem` is a whole name, or the end of one."""
    options: Iterator[str]
    taken = context.flow.all_names
    if f"_{stem}".endswith(f"_{label}") and not label.isdigit():
        is_doubled = any(stem in name for name in context.violation.names)
        stem, label = (stem, "2") if is_doubled else ("", stem)
    counted = re.fullmatch(r"(.*?)(\d+)", stem)
    is_written = partial(_is_written, context, near)
    # The 16 of `vgg_16` counts nothing, nor does the size of `conv_1x1`.
    if (
        counted
        and label.isdigit()
        and not _SIZE.search(stem)
        and not (counted[1] and is_written(re.escape(counted[1]) + _NUMBER))
        and (len(counted[2]) == 1 or f"{counted[1]}{int(counted[2]) - 1}" in taken)
    ):
        start = int(counted[2]) + int(label) - 1
        next_ones = (f"{counted[1]}{n}" for n in range(start, start + _MOST_SKIPPED))
        options = itertools.chain(next_ones, (f"{stem}_{n}" for n in itertools.count(int(label))))
    elif stem and label.isdigit():
        options = (f"{stem}_{n}" for n in itertools.count(int(label)))
    else:
        if counted and label[-1].isdigit() and counted[1].endswith(label.rstrip(digits)):
            stem = stem.rstrip(digits).removesuffix(label.rstrip(digits)).rstrip("_")
        first = f"{stem}_{label}" if stem else label
        options = (f"{first}_{n}" if n > 1 else first for n in itertools.count(1))
    slash = "/" * is_whole
    free = (o for o in options if f"{slash}{o}/" not in taken and f"{slash}{o}_" not in taken)
    free = (o for o in free if not is_written(_AT_THE_END.format(re.escape(o + ending))))
    # The repairs of `fc1` and `fc2` may be applied together, and must not both take `fc3`.
    # The quotes keep a layer's name apart from the identifiers that the module reserves.
    reserved = context.code.reserved.setdefault(context.code.file(near).module, {})
    return next(o for o in free if reserved.setdefault(repr(o + ending), stem) == stem) + ending


def _is_written(context: Context, near: Node, pattern: str) -> bool:
    """For a layer of its function that may be built along with it, though it was not seen to be."""
    code, search = context.code, re.compile(pattern).search
    own = next((n for n in (near, *code.ancestors(near)) if isinstance(n, cst.Call)), None)
    names, together = _names_in(code.scope(near), last_name(own))
    found = (node for node, text in names if search(text))
    return bool(search(together)) and not all(code.are_alternatives(node, near) for node in found)


@lru_cache(maxsize=4)  # each repair in a function asks
def _names_in(scope: Node, layer: str) -> tuple[list[tuple[Node, str]], str]:
    """One by one, and as one text, which is far quicker to search."""
    names: list[tuple[Node, str]] = [
        (item, printed([item.value]))
        for other in walk(scope, cst.Call)
        for item in other.args
        if dotted(item.keyword) in words.NAME or last_name(other) == layer
    ]
    return names, "\n".join(text for _, text in names)


def _without_ending(name: str, keep_ending: bool) -> tuple[str, str]:
    match = _ENDING.search(name) if keep_ending or name.endswith(("_", "/")) else None
    stem, ending = (name[: match.start()], match[0]) if match else (name, "")
    return stem, f"_{ending}" if ending[:1].isalpha() else ending


def literal(
    context: Context, near: Node, old: str, label: Label, keep_ending: bool = False
) -> Expression:
    """An expression for the constant name `old`, told apart by `label`."""
    stem, ending = _without_ending(old, keep_ending)
    if fed := _fed(context, old, label):
        return quoted(context.code.file(near), fed)
    if label.is_index:
        return numbered(
            context.code.file(near), f"{stem}_" if stem else label.item, label.text, ending
        )
    file = context.code.file(near)
    if vacant := _vacant(context, old, label):
        return quoted(file, vacant)
    if not ending and _is_awaited(context, file, old, label.text):
        return quoted(file, label.text)
    if ending in ("", "_") and (usual := _after_its_result(context, file, stem, *label.results)):
        return quoted(file, usual + ending)
    if label.stands_alone and not label.text.isdigit():
        stem = ""
    return quoted(file, _unused(context, near, stem, label.text, ending))


def _fed(context: Context, old: str, label: Label) -> str | None:
    """An MXNet input has to get the name that it is fed by."""
    access = context.violation.copies[-1].accesses[0]
    if not (access.is_input and (missing := unfed_beside(context.flow, access))):
        return None
    if missing[1:] or context.violation.copies[2:] or label.is_index or old != access.name:
        listed = ", ".join(f"`{name}`" for name in missing)
        raise Declined(f"the inputs have to get the names that the program feeds: {listed}")
    return missing[0]


def _vacant(context: Context, old: str, label: Label) -> str | None:
    """The scope that is collected and empty, if the second of two copies is meant for it."""
    first, second, *others = context.violation.copies
    word = vacant_beside(context.flow, second.accesses[0], old)
    trains = [any(access.trainable for access in copy.accesses) for copy in (first, second)]
    is_a_target = trains == [True, False] and words.words_in(word or "") & words.TARGET
    is_meant = is_a_target or word in words.words_in(label.text)
    return word if is_meant and not others else None


def _after_its_result(context: Context, file: File, old: str, first: str, own: str) -> str:
    """Where `mu` is named "mu", `sigma` is named "sigma". Where `c4` is stage "4", `c5` is "5"."""
    if old.islower():
        first, own = first.lower(), own.lower()
    if old.isdigit() and first == own.rstrip(digits) + old:
        first, own = old, own.removeprefix(own.rstrip(digits))
    if not (first and own) or first == own or not f"_{old}".endswith(f"_{first}"):
        return ""
    if len(own) == 1 < len(first):  # a passing `h` or `x` names nothing
        return ""
    new = old.removesuffix(first) + own
    taken, inputs = context.flow.all_names, context.flow.named((old, new))
    if f"/{new}_" in taken:
        return ""
    if old not in context.violation.names and {r.name for r in inputs if r.is_input} == {old, new}:
        return new  # each stream is named after its input
    written = (text for text in file.every(cst.SimpleString) if text_of(text) in (new, f"{new}_"))
    is_taken = f"/{new}/" in taken or any(_may_name_a_layer(context, text) for text in written)
    return "" if is_taken else new


def _may_name_a_layer(context: Context, text: Node) -> bool:
    """In a branch that did not run. A filter that has it rather waits for such a layer."""
    holder = next(a for a in context.code.ancestors(text) if not isinstance(a, _GROUPS))
    if isinstance(holder, cst.DictElement):
        return holder.key is not text
    return not isinstance(holder, cst.Comparison) and last_name(holder) not in _READING


def _is_awaited(context: Context, file: File, old: str, word: str) -> bool:
    """A table of losses or labels has it beside the doubled name, and no layer is called so."""
    tables = ([getattr(item, "key", None) for item in d.elements] for d in file.every(cst.Dict))
    is_listed = any({old, word} <= set(map(text_of, keys)) for keys in tables)
    return is_listed and old in context.violation.names and word not in context.flow.by_name


def renamed(
    context: Context, slot: Argument, default: str, label: Label, keep_ending: bool
) -> Expression:
    """An expression for a call's name argument, told apart by `label`."""
    given = slot.given
    if given is None or is_constant(given):
        old = text_of(given)
        return literal(context, slot.call, default if old is None else old, label, keep_ending)
    if isinstance(given, cst.BooleanOperation) and (old := text_of(given.right)) is not None:
        return given.with_changes(right=literal(context, slot.call, old, label, keep_ending))
    new = _extended(context, slot, given, label, keep_ending)
    function = context.code.function(slot.call)
    parameter = parameters(function).get(dotted(given)) if function else None
    if function and parameter and dotted(parameter.default) == "None":
        tests = (a.test for a in context.code.ancestors(given) if isinstance(a, cst.If))
        if dotted(given) not in {
            *stored_names(function),
            *(n for t in tests for n in read_names(t)),
        }:
            return expression("{new} if {given} else None", new=new, given=given)
    return new


def _extended(
    context: Context, slot: Argument, given: Expression, label: Label, keep_ending: bool
) -> Expression:
    """For a name that is put together, such as `name + "_conv2"`."""
    file, text = context.code.file(slot.call), last_text(given)
    keep_ending = context.violation.framework == MXNET and (keep_ending or slot.keyword == "prefix")
    end = _PLAIN_END.findall(text or "")[0]
    if text is not None and not label.is_index and (_ENDING.search(end) or not keep_ending):
        stem, ending = _without_ending(end, keep_ending)
        if word := stem.lstrip("_/.-"):
            new = stem.removesuffix(word) + _unused(context, given, word, label.text, ending, False)
        else:
            new = f"{stem or '_'}{label.text}{ending}"
        return with_last_text(given, text.removesuffix(end) + new)
    if keep_ending:
        return added(literal(context, slot.call, "_", label), given)
    if not label.is_index:
        return added(given, quoted(file, f"_{label.text}"))
    if isinstance(given, cst.Call) and last_name(given) == "format":
        text = text_of(getattr(given.func, "value", None))
        if text and text.count("{") == text.count("{}") == len(positional(given)):
            longer = cst.Attribute(quoted(file, text + "_{}"), cst.Name("format"))
            return call(longer, *positional(given), label.text)
    if isinstance(given, cst.FormattedString):
        index = cst.FormattedStringExpression(cst.Name(label.text))
        return given.with_changes(parts=[*given.parts, cst.FormattedStringText("_"), index])
    return added(given, numbered(file, "_", label.text))
