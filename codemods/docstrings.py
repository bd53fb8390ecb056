"""A new parameter is described where a docstring describes the others."""

from __future__ import annotations

import libcst as cst

from codemods.core.code import margin
from codemods.core.nodes import body_of, parameters, replaced, value_of

_ENDS = (":", " (")
_MEANINGS = {
    "reuse": ("bool", "Whether to reuse the variables of an earlier call."),
    "scope": ("str", "The variable scope to create the variables in."),
    "name": ("str", "The name to create the variables under."),
    "prefix": ("str", "What the names of the variables start with."),
    "variables": ("tuple", "The variables to share with other calls."),
}


def describing(function: cst.FunctionDef, new: str) -> cst.FunctionDef:
    """After the last entry, if they read `:param x: …`, `x: …` or `x (int): …`."""
    string = next(map(value_of, body_of(function)), None)
    if not isinstance(string, cst.SimpleString) or new not in _MEANINGS:
        return function
    lines, names = string.value.split("\n"), parameters(function)
    entries = [
        (number, lead)
        for number, line in enumerate(lines[:-1])
        for lead in (":param ", "")
        if line.lstrip().startswith(tuple(lead + name + end for name in names for end in _ENDS))
        if number and ":" in line
    ]
    if not entries or any(new + end in string.value for end in _ENDS):
        return function
    last, lead = entries[-1]
    indent = margin(lines[last])
    while lines[last + 2 :] and lines[last + 1].strip() and margin(lines[last + 1]) > indent:
        last += 1
    if lines[last + 1].strip(" \t\"'") and margin(lines[last + 1]) > indent:
        return function  # the entry runs on to the closing quotes
    kind, meaning = _MEANINGS[new]
    is_typed = lines[entries[-1][0]].partition(":")[0].endswith(")")
    lines.insert(last + 1, f"{indent}{lead}{new}{f' ({kind})' * is_typed}: {meaning}")
    described: cst.FunctionDef = replaced(
        function, {string: string.with_changes(value="\n".join(lines))}
    )
    return described
