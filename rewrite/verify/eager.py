"""What an eager program is checked for, beyond running the same operations on the same weights."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Sequence

from rewrite.engine.diagnose import Diagnostic
from rewrite.evidence.recreation import restarts
from rewrite.model.build import Execution, Once
from rewrite.model.fault import Intent, Recreation
from rewrite.model.kinds import Repeat
from rewrite.model.trace import Origin, VariableAccess
from rewrite.source.workspace import Workspace
from rewrite.verify.isomorphism import Different

_TOLERANCE = 2e-3


def once(diagnostic: Diagnostic, recreation: Recreation, workspace: Workspace) -> Once:
    site = diagnostic.violation.site
    syntax = workspace.syntax(site.file)
    inside = set(ast.walk(syntax.node(site) or ast.Pass()))
    numbers = tuple(n for n, node in enumerate(syntax.numbered) if node in inside)
    is_apart = diagnostic.decision.intent is Intent.SEPARATE
    restart = restarts(recreation, diagnostic.decision, diagnostic.flow)
    return Once(site.file, numbers, is_apart and not restart, restart)


def sharing(diagnostic: Diagnostic, recreation: Recreation) -> dict[str, str]:
    """Outside any layer or tf.function, each request is answered by its first counterpart."""
    if recreation.kind == Repeat.UNSTORED:
        return {later.key: first.key for first, *others in recreation.rounds for later in others}
    in_a_block = recreation.kind == Repeat.BLOCK
    is_apart = diagnostic.decision.intent is Intent.SEPARATE or in_a_block
    firsts, pairs = dict[object, VariableAccess](), {}
    for access in sorted(diagnostic.violation.accesses, key=lambda access: access.time):
        start = access.callbacks[-1].depth if in_a_block else recreation.start
        holder = access.callbacks[-1].holder if in_a_block else access.path[: recreation.outermost]
        route = access.path[start if is_apart else recreation.maker :]
        leaf = access.origin is Origin.STORE and access.name.rpartition("/")[2]
        first = firsts.setdefault((holder, route, leaf), access)
        pairs.update({access.key: first.key} if first is not access else {})
    return pairs


def agreement(reference: Execution, after: Execution) -> str:
    """Raises Different."""
    kinds = Counter(kind for kind, _ in after.results)
    if kinds != Counter(kind for kind, _ in reference.results):
        raise Different("the program computes other outputs or gradients than the intent gives")
    pairs = zip(reference.results, after.results, strict=True)
    for (kind, (old, scale)), (_, (new, _)) in pairs:
        if abs(old - new) > _TOLERANCE * (scale + 1e-4):
            raise Different(f"the same weights give another {kind}")
    if not kinds:
        return "outputs and gradients were not checked: no layer or tf.function was run"
    partly = "" if after.is_whole else ", as far as the operations were recorded"
    counted = f"{kinds['output']} outputs and {kinds['gradient']} gradients"
    return f"under equal weights, {counted} agree{partly}"


def untrained(
    diagnostics: Sequence[Diagnostic], creations: Sequence[VariableAccess]
) -> VariableAccess | None:
    """Of the reference's untrained variables, one that the repair was to bring into training."""
    made = {r.path for d in diagnostics if d.violation.recreation for r in d.violation.accesses}
    sites = {path[-1].site for path in made}
    return next((r for r in creations if (r.owner or r.path)[-1].site in sites), None)
