"""Which of a checkpoint's tensors each tensor of the new one is taken from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from rewrite.model.errors import ReusefixError
from rewrite.model.trace import MXNET, shapes_differ
from rewrite.model.weights import NameMap, Saved

MERGES = ("first", "mean")
Plan = dict[str, list[str]]


class Tensor(NamedTuple):
    shape: tuple[int, ...]
    digest: str


def plan(names: NameMap, stored: Mapping[str, Tensor], merge: str | None, partial: bool) -> Plan:
    """What the map does not mention is carried over. Several sources are to be averaged."""
    keys = _keys_of_variables(names, stored)
    if not keys:
        example = next((s for entry in names.variables for s in entry.sources), "")
        raise ReusefixError(
            f"the checkpoint holds none of the map's old variables, such as `{example}`; "
            "it is another model's, or has been converted already"
        )
    found: Plan = {}
    for entry in names.variables:
        forms = _forms(entry, keys, stored, partial)
        for (head, tail), sources in forms.items():
            if len({stored[key].digest for key in sources}) > 1 and not merge:
                listed = " and ".join(f"`{key}`" for key in sources[:3])
                raise ReusefixError(
                    f"{listed} become one variable, and their values differ; "
                    "choose with --merge first or --merge mean"
                )
            found[head + entry.name + tail] = sources if merge == "mean" else sources[:1]
    taken = {head + name + tail for name, forms in keys.items() for head, tail in forms}
    for key in stored.keys() - taken:
        if key in found:
            raise ReusefixError(f"the checkpoint already holds `{key}`; was it converted before?")
        found[key] = [key]
    return dict(sorted(found.items()))


def _keys_of_variables(
    names: NameMap, stored: Mapping[str, Tensor]
) -> dict[str, list[tuple[str, str]]]:
    """For each old name, what stands before and after it in its key and in those of its slots."""
    old = {source for entry in names.variables for source in entry.sources}
    found = defaultdict(list)
    for key in stored:
        if names.framework == MXNET:
            name = re.sub(r"^(arg|aux):", "", key)
            spans = [(len(key) - len(name), len(key))]
        else:  # an optimizer puts its own scope before a variable's name, and the slot's after it
            marks = [match.start() for match in re.finditer("/", key)]
            spans = [(0, len(key)), *((a + 1, b) for a in (-1, *marks) for b in marks if a < b)]
        known = [(start, end) for start, end in spans if key[start:end] in old]
        for start, end in sorted(known, key=lambda span: span[0] - span[1])[:1]:
            found[key[start:end]].append((key[:start], key[end:]))
    return found


def _forms(
    entry: Saved,
    keys: dict[str, list[tuple[str, str]]],
    stored: Mapping[str, Tensor],
    partial: bool,
) -> dict[tuple[str, str], list[str]]:
    forms = defaultdict(list)
    for source in entry.sources:
        for head, tail in keys.get(source, ()):
            key = head + source + tail
            if not tail and shapes_differ(stored[key].shape, entry.shape):
                raise ReusefixError(
                    f"`{key}` has the shape {list(stored[key].shape)} in the checkpoint, "
                    f"and the repaired model needs {list(entry.shape or ())}"
                )
            forms[head, tail].append(key)
    if not forms and not partial and entry.sources != (entry.name,):
        cause = (
            f"the checkpoint has no `{entry.sources[0]}`"
            if entry.sources
            else "it has no old value"
        )
        raise ReusefixError(
            f"cannot fill `{entry.name}`: {cause}; --partial leaves such variables out"
        )
    return forms
