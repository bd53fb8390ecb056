"""Turns the probe's report into the same Trace that the analysis gives."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rewrite.frameworks import mxnet, tensorflow
from rewrite.model.build import (
    Choices,
    Execution,
    Failure,
    FailureKind,
    Graph,
    MadeUp,
    Operation,
    PassedOver,
    Variable,
)
from rewrite.model.kinds import NodeKind, Repeat, StepKind
from rewrite.model.trace import (
    Callback,
    CallPath,
    CellUse,
    Node,
    Origin,
    Outcome,
    Plain,
    Reuse,
    Site,
    Step,
    Trace,
    VariableAccess,
)
from rewrite.runner.build import Build
from rewrite.runner.command import Command
from rewrite.runner.shell import Shell
from rewrite.source.file import UnreadableError
from rewrite.source.workspace import Workspace

if TYPE_CHECKING:
    from rewrite.probe import protocol


def _steps(
    workspace: Workspace, file: str, number: int, iteration: int, passes: Iterable[tuple[int, int]]
) -> list[Step]:
    """One frame: the blocks around its call or line, then the call."""
    try:
        syntax = workspace.syntax(file)
        node = syntax.numbered[number] if number >= 0 else syntax.statement_at(-number)
        iterations = {syntax.numbered[loop]: count for loop, count in passes}
    except (UnreadableError, IndexError):
        return []
    steps = [
        Step(
            StepKind.WITH if isinstance(block, ast.With) else StepKind.LOOP,
            syntax.site(block),
            iterations.get(block, 0),
        )
        for block in (syntax.enclosing_blocks(node) if node else ())
    ]
    return (
        [*steps, Step(StepKind.CALL, syntax.site(node), iteration)]
        if number >= 0 and node
        else steps
    )


def _kind(api: str) -> NodeKind:
    name = api.rpartition(".")[2]
    if api.startswith("mxnet."):
        return mxnet.FLOW_KINDS.get(
            name, NodeKind.LAYER if name in mxnet.OPERATORS else NodeKind.OP
        )
    row = tensorflow.row_name(api)
    makers = (
        tensorflow.LAYERS,
        tensorflow.LAYER_CLASSES,
        tensorflow.KERAS_LAYERS,
        tensorflow.CELLS,
    )
    return (
        NodeKind.LAYER
        if any(row in table for table in makers)
        else tensorflow.FLOW_KINDS.get(name, NodeKind.OP)
    )


def trace(report: protocol.Report, workspace: Workspace, entry: str) -> Trace:
    frames = [[_steps(workspace, *frame) for frame in path] for path in report["paths"]]
    paths = [tuple(step for frame in path for step in frame) for path in frames] or [()]
    arguments: dict[CallPath, dict[str, Plain]] = {}
    for index, by_frame in report["arguments"]:
        prefix: CallPath = ()
        for steps, given in zip(frames[index], by_frame, strict=True):
            arguments.setdefault(prefix, given)
            prefix += tuple(steps)
    nodes = tuple(
        Node(
            NodeKind(n["kind"] or _kind(n["api"])),
            paths[n["path"]],
            tuple(dict.fromkeys(n["inputs"])),
            n["label"],
        )
        for n in report["nodes"]
    )
    accesses = (_access(fields, paths, frames) for fields in report["accesses"])
    uses = (
        CellUse(**{**u, "path": paths[u["path"]], "made": paths[u["made"]]}) for u in report["uses"]
    )
    placed = tuple(access for access in accesses if access.path)
    failure = report["failure"]
    error = _reuse_error(failure, workspace) if failure else None
    is_in_a_loop = any(s.kind == StepKind.LOOP for last in placed[-1:] for s in last.path)
    is_broken_off = bool(failure and failure["kind"] == "error" and is_in_a_loop)
    return Trace(
        entry,
        nodes,
        placed,
        tuple(uses),
        arguments,
        True,
        not failure,
        error=error,
        has_all_passes=not is_broken_off,
    )


def _reuse_error(failure: protocol.Failure, workspace: Workspace) -> tuple[str, Site] | None:
    line, known = (
        failure["where"].rpartition(":")[2],
        (*tensorflow.REUSE_ERRORS, *mxnet.REUSE_ERRORS),
    )
    if not line.isdigit() or not any(re.search(error, failure["message"]) for error in known):
        return None
    try:
        syntax = workspace.syntax(failure["file"])
        statement = syntax.statement_at(int(line))
    except UnreadableError:
        return None
    calls = [n for n in ast.walk(statement) if isinstance(n, ast.Call)] if statement else []
    return (failure["message"], syntax.site(calls[0])) if calls else None


def _access(
    fields: dict[str, Any], paths: list[CallPath], frames: list[list[list[Step]]]
) -> VariableAccess:
    origin, api, shape = Origin(fields["origin"]), fields.get("api", ""), fields.get("shape")
    in_tensorflow = "reuse" in fields
    callbacks = (
        Callback(Repeat(kind), holder, iteration, sum(map(len, frames[fields["path"]][:depth])))
        for kind, holder, iteration, depth in fields.get("callbacks", ())
    )
    converted = {
        "callbacks": tuple(callbacks),
        "origin": origin,
        "path": paths[fields["path"]],
        "owner": None if fields.get("owner") is None else paths[fields["owner"]],
        "outcome": Outcome(fields.get("outcome", "created")),
        "reuse": Reuse(fields.get("reuse", "off")),
        "shape": None if shape is None else tuple(shape),
        "api": tensorflow.row_name(api) if in_tensorflow else api,
    }
    return VariableAccess(**{**fields, **converted})


def build(
    report: protocol.Report, workspace: Workspace, command: Command, choices: Choices
) -> Build:
    sent, made_up = report["failure"], report["made_up"]
    return Build(
        trace(report, workspace, command.entry),
        graphs(report),
        Failure(
            FailureKind(sent["kind"]),
            sent["type"],
            sent["message"],
            sent["where"],
            sent["file"],
        )
        if sent
        else None,
        replace(choices, ordinals=made_up["ordinals"], declared=made_up["declared"]),
        MadeUp(
            tuple(
                PassedOver(p["key"], p["where"], p["what"], p["cause"]) for p in made_up["passed"]
            ),
            made_up["sizes"],
            tuple((key, rank) for key, rank in made_up["arrays"]),
            made_up["alternatives"],
            made_up["has_missed"],
            made_up["shapes_model"],
            made_up["is_unrepeatable"],
        ),
        dict(report["adapted"]),
        tuple(report["unrestored"]),
        tuple(report["files"]),
        frozenset((file, name) for file, name in report["entered"]),
        tuple(dict.fromkeys(c for child in report["children"] for c in _commands(child, command))),
    )


def _commands(child: protocol.Child, parent: Command) -> Iterator[Command]:
    reader = Shell(child["cwd"], {})
    for command in reader.words(child["words"]) if child["words"] else reader.script(child["line"]):
        yield replace(command, python=parent.python, is_named=parent.is_named)


def graphs(report: protocol.Report) -> tuple[Graph, ...]:
    return tuple(
        Graph(
            tuple(
                Operation(n, t, d, tuple(map(tuple, i)), *rest)
                for n, t, d, i, *rest in graph["operations"]
            ),
            tuple(
                Variable(n, s if s is None else tuple(s), *rest)
                for n, s, *rest in graph["variables"]
            ),
            graph["seed"],
            Execution(**graph["execution"]) if "execution" in graph else None,
        )
        for graph in report["graphs"]
    )
