"""Evidence that the second copy is the same model once more."""

from __future__ import annotations

import ast

from rewrite.evidence.pair import Heuristic, Pair, share
from rewrite.model.fault import Evidence, Intent, Weight
from rewrite.model.flow import LOADS
from rewrite.model.kinds import NodeKind
from rewrite.model.pairing import from_outside
from rewrite.model.trace import TENSORFLOW, Step
from rewrite.source.syntax import argument_of


def starts_afresh(pair: Pair) -> Evidence | None:
    flow = pair.flow
    if (
        pair.violation.framework != TENSORFLOW
        or pair.chained
        or (pair.meetings and _used_together(pair))
    ):
        return None
    first_loads = flow.loads_between(pair.a, pair.b)
    if not first_loads or not flow.follows(pair.b.time, *LOADS):
        return None
    own_session = flow.follows(first_loads[-1], NodeKind.SESSION)
    read = from_outside(flow, pair.b, flow.above(flow.body(pair.b)))
    old_inputs = any(node < pair.a.time for node in read)
    if own_session and not (old_inputs and not pair.is_trained(pair.b)):
        sentence = "the second use opens its own session and initialises or restores afresh"
        return Evidence(Intent.REBUILD, Weight.DECISIVE, sentence)
    return None


def _used_together(pair: Pair) -> bool:
    """Collections gather the old model's losses and summaries, which is no wish of the author's."""
    flow = pair.flow
    kinds = flow.kinds(node for node, _, _ in pair.meetings)
    return bool(kinds & {NodeKind.SUBTRACT, NodeKind.DISTANCE, NodeKind.CONCAT})


def restored_alike(pair: Pair) -> Evidence | None:
    """In one session that was there before, so a new graph cannot help."""
    flow = pair.flow
    if not pair.same_code or pair.chained or flow.of_kind(NodeKind.OPTIMIZE):
        return None
    if flow.follows(pair.a.time, NodeKind.SESSION) or not flow.of_kind(NodeKind.SESSION):
        return None
    restores = flow.of_kind(NodeKind.RESTORE)
    if not flow.loads_between(pair.a, pair.b) or not flow.follows(pair.b.time, NodeKind.RESTORE):
        return None
    step, *others = {flow.nodes[node].path[-1] for node in restores}
    if others or not _reads_one_checkpoint(pair, step):
        return None
    runs = flow.runs_of(pair.a)
    if not runs or max(runs) > pair.b.time:
        return None
    return share(Weight.FIRM, "each use is restored from the same checkpoint, in one session")


def _reads_one_checkpoint(pair: Pair, restore: Step) -> bool:
    """Whatever goes into the path is set once at most, at the top of its file."""
    call, syntax = pair.node(restore), pair.workspace.syntax(restore.site.file)
    path = argument_of(call, "save_path", 1) if isinstance(call, ast.Call) else None
    named = (n for n in ast.walk(path or ast.Pass()) if isinstance(n, ast.Name | ast.Attribute))
    for bound in (syntax.bindings.get(ast.unparse(node), []) for node in named):
        holders = (holder for node in bound for holder in syntax.ancestors(node))
        if bound[1:] or any(isinstance(h, ast.For | ast.While | ast.FunctionDef) for h in holders):
            return False
    return path is not None


def supersedes_an_earlier_cell(pair: Pair) -> Evidence | None:
    file = pair.workspace.file(pair.b.step.site.file)
    if not file.is_notebook or pair.a.step.site.file != file.path or pair.chained or pair.meetings:
        return None
    cells = {file.cell_line(copy.step.site.line)[0] for copy in (pair.a, pair.b)}
    flow = pair.flow
    old, new = flow.below(flow.body(pair.a)), flow.above(flow.body(pair.b))
    abandoned = max(old, default=0) < min(new, default=0) and NodeKind.INPUT in flow.kinds(new)
    reloaded = flow.follows(pair.b.time, *LOADS)
    if len(cells) == 2 and abandoned and (reloaded or not flow.of_kind(NodeKind.RUN)):
        if pair.is_trained(pair.a) == pair.is_trained(pair.b):
            sentence = "a later cell builds from its own inputs, and the first is never used again"
            return Evidence(Intent.REBUILD, Weight.STATED, sentence)
    return None


HEURISTICS: tuple[Heuristic, ...] = (
    starts_afresh,
    restored_alike,
    supersedes_an_earlier_cell,
)
