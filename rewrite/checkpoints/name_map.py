"""The file that `fix --name-map` writes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from rewrite.model.errors import ReusefixError
from rewrite.model.trace import MXNET, TENSORFLOW
from rewrite.model.weights import NameMap, Saved

VERSION = 1


def dumps(maps: Sequence[NameMap]) -> str:
    variables = [
        {"framework": one.framework, "name": v.name, "shape": v.shape, "from": v.sources}
        for one in maps
        for v in one.variables
    ]
    rows = ",\n".join(f"    {json.dumps(variable)}" for variable in variables)
    return f'{{\n  "version": {VERSION},\n  "variables": [\n{rows}\n  ]\n}}\n'


def load(path: str, framework: str) -> NameMap:
    try:
        with open(path, "rb") as stream:
            content = json.load(stream)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ReusefixError(f"cannot read the name map {path}: {cause}") from None
    if not isinstance(content, dict) or not isinstance(content.get("variables"), list):
        raise ReusefixError(f"{path} is no name map; `reusefix fix --name-map FILE` writes one")
    if content.get("version") != VERSION:
        found = content.get("version")
        raise ReusefixError(f"{path} has version {found!r}, and this reusefix reads {VERSION}")
    for number, row in enumerate(content["variables"], 1):
        if not _is_valid(row):
            raise ReusefixError(
                f"{path}: variable {number} needs a framework, name, shape and from"
            )
    variables = tuple(
        Saved(
            row["name"], None if row["shape"] is None else tuple(row["shape"]), tuple(row["from"])
        )
        for row in content["variables"]
        if row["framework"] == framework
    )
    if not variables:
        raise ReusefixError(
            f"{path} lists no {framework} variable, and the checkpoint is {framework}'s"
        )
    return NameMap(framework, variables)


def _is_valid(row: Any) -> bool:
    match row:
        case {"framework": framework, "name": str(), "shape": None | [*_], "from": [*sources]}:
            sizes = all(size is None or type(size) is int for size in row["shape"] or ())
            return (
                framework in (TENSORFLOW, MXNET) and sizes and all(type(s) is str for s in sources)
            )
    return False
