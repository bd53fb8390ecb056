"""One cell object serves as several layers, or as both directions."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from rewrite import repairs
from rewrite.evidence import answers, comment_hints, words
from rewrite.evidence.pair import Loop, loop_words
from rewrite.evidence.resolve import settled
from rewrite.evidence.words import words_in
from rewrite.frameworks import tensorflow
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Decision, Intent, Rule
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import CellUse, Site, both_happen, common_prefix
from rewrite.model.violations import Tie
from rewrite.probe.syntax import is_repetition
from rewrite.rules.core.checker import Checker
from rewrite.source.comments import is_silenced
from rewrite.source.syntax import argument_of
from rewrite.source.workspace import Workspace

_ANY_RNN, _ANY_TWO_WAY_RNN = -1, -2  # for a container, where uses in several calls are compared
_PROBLEMS = {
    "layer": "one cell object is used for several layers, which ties their weights",
    "item": "the list repeats one layer object, which ties the weights",
    "scoped": "one cell object is in several td.ScopedLayers, which ties their weights",
    "direction": "one cell object is used for both directions, which ties their weights",
    "rnn": "one cell object is run as several layers or directions, which ties their weights",
}
_REASONS = {
    "scoped": "each ScopedLayer has a scope for weights of its own",
    "item": "a list of layers is there to give each place its own weights",
    "layer": "the layers of a stack each have their own weights",
    "direction": "the two directions of an RNN each have their own weights",
    "rnn": "each use has a scope or a layer of its own, which a cell that is built ignores",
}


class TiedCell(Checker[Tie]):
    rule = Rule("RF103", "tied-cell")
    errors = (
        tensorflow.MISFIT,
        tensorflow.SECOND_CELL,
        tensorflow.CELL_MISFIT,
        "Shape inconsistent",
    )
    may_be_silent = True

    def detect(self, flow: Flow) -> Iterator[Tie]:
        yield from self._repeated(flow)
        yield from _on_two_widths(flow)

    def _repeated(self, flow: Flow) -> Iterator[Tie]:
        scattered = list(_in_scopes_that_share(flow))
        yield from scattered
        taken = {tie.uses[0][0].cell for tie in scattered}
        grouped: dict[tuple[int, int], list[CellUse]] = defaultdict(list)
        for use in (u for u in flow.trace.uses if u.role in _PROBLEMS and u.cell not in taken):
            grouped[use.cell, _ANY_RNN if use.role == "rnn" else use.container].append(use)
        for (cell, _), own in list(grouped.items()):
            if [use.role for use in own] == ["direction"]:
                grouped[cell, _ANY_TWO_WAY_RNN].append(
                    own[0]._replace(role="rnn", is_one_direction=True)
                )
        by_site: dict[Site, list[tuple[CellUse, ...]]] = defaultdict(list)
        for uses in _with_later_layers(flow, _with_the_backward_stack(list(grouped.values()))):
            tied = [
                b for a, b in pairwise(uses) if both_happen(a.guard, b.guard) and _ties(flow, a, b)
            ]
            if tied and tied[0].path and tied[0].made:
                by_site[tied[0].path[-1].site].append((uses[0], *tied))
        for site, ties in by_site.items():
            use = ties[0][1]
            what = "layer" if use.role == "item" else "cell"
            related = ((use.made[-1].site, f"the {what} is constructed once, here"),)
            # By call, so that a stack for both directions counts once, whatever its cells.
            size = sum(
                {uses[1].container: len(uses) - 1 for uses in sorted(ties, key=len)}.values()
            )
            problem, others = _PROBLEMS[use.role], _backward_places(flow, ties[0])
            yield Tie(flow, problem, site, related, tuple(ties), size=size, other_places=others)

    def decide(self, violation: Tie, workspace: Workspace) -> Decision | None:
        first, second = violation.uses[0][:2]
        if violation.is_by_scope:
            reason = "`reuse` already shares within each scope, and does not across them"
            return settled(Intent.SEPARATE, reason)
        if first.role == "misfit":
            return self._decide_on_widths(violation, workspace)
        if first.role == "rnn":
            divergence = second.path[common_prefix(first.path, second.path) :][:1]
            loops = [
                node for step in divergence if isinstance(node := workspace.node(step.site), Loop)
            ]
            carries_state = _carries_state(second, workspace)
            over_layers = any(loop_words(loop) & words.DEPTH for loop in loops)
            is_one_scope = first.scope == second.scope
            if is_one_scope and second.reuses:
                return None
            if not over_layers and (is_one_scope or carries_state or first.is_one_direction):
                return None
        if first.role == "item" and comment_hints.say_it_is_shared(workspace, second.path[-1].site):
            return None
        if any(
            comment_hints.statement_speaks_of_tying(workspace, u.path[-1].site)
            for u in (first, second)
        ):
            return None
        if violation.other_places and self._may_tie_directions(violation, workspace):
            return Decision(None, options=(Intent.SEPARATE,))
        is_run = first.role in ("direction", "rnn")
        if is_run and comment_hints.argument_is_tied_by_choice(workspace, second.path[-1].site):
            return None
        if any(len({use.scope for use, _ in calls}) > 1 for calls in violation.two_way_calls):
            return Decision(None, options=(Intent.SEPARATE,))  # they may be a siamese pair
        if first.role == "item" and not _lists_layers(workspace.node(second.path[-1].site)):
            return Decision(None, options=(Intent.SEPARATE,))
        if first.made and _is_one_of_two_choices(workspace, first.made[-1].site):
            return Decision(None, options=(Intent.SEPARATE,))
        return settled(Intent.SEPARATE, _REASONS[first.role])

    def _may_tie_directions(self, tie: Tie, workspace: Workspace) -> bool:
        """A comment may say so. Two names that hold one cell may do so by an option's choice."""
        stacks = (workspace.node(site) for site in (tie.site, tie.other_places[0]))
        written = {ast.dump(stack) if stack else "" for stack in stacks}
        return len(written) > 1 or any(
            Intent.SHARE in answers.said_at([site], workspace).values()
            or is_silenced(workspace, [site], self.rule)
            or comment_hints.statement_speaks_of_tying(workspace, site)
            for site in tie.other_places
        )

    def _decide_on_widths(self, misfit: Tie, workspace: Workspace) -> Decision | None:
        """A cell that is reported as tied may fit once that is repaired."""
        cells = {use.cell for use in misfit.cells}
        ties = (t for t in self._repeated(misfit.flow) if any(u.cell in cells for u in t.cells))
        if any(self.decide(tie, workspace) for tie in ties):
            return None
        first, later = misfit.uses[0]
        if first.scope == later.scope and not _carries_state(later, workspace):
            return Decision(None, options=(Intent.SEPARATE,))  # the input may be the mistake
        return settled(Intent.SEPARATE, "one kernel cannot fit inputs of both widths")

    def expect(self, violation: Tie, decision: Decision, workspace: Workspace) -> Expectation:
        trace = violation.trace
        counted = (r for r in trace.accesses if r.numbered and r.time >= violation.time)
        return Expectation(
            violation,
            clone=_with_new_cells(violation),
            may_rename=frozenset(counted if violation.is_unsaved else ()),
        )

    def strategies(self, context: repairs.RepairContext[Tie]) -> Sequence[repairs.Strategy[Tie]]:
        return repairs.untie.strategies(context)

    def answered(self, violation: Tie, decision: Decision, workspace: Workspace) -> Decision | None:
        said = answers.said_at(self.answered_at(violation, workspace), workspace)
        return None if set(said.values()) == {Intent.SHARE} else answers.settled_by(said, decision)

    def answered_at(self, violation: Tie, workspace: Workspace) -> Sequence[Site]:
        return [violation.site, violation.related[0][0]]


def _carries_state(use: CellUse, workspace: Workspace) -> bool:
    call = workspace.node(use.path[-1].site)
    return isinstance(call, ast.Call) and bool(argument_of(call, *tensorflow.INITIAL_STATE))


def _with_new_cells(tie: Tie) -> dict[CellUse, str | None]:
    """One cell for both directions is written by who expects the scope to hold the weights.

    So calls in one scope go on sharing each direction, and calls in different scopes do not.
    """
    later = [use for uses in tie.uses for use in uses[1:]]
    if tie.is_by_scope:  # also the uses that the build did not get to
        return {later[0]._replace(key=later[0].site_key): None}
    found: dict[CellUse, str | None] = dict.fromkeys(later)
    if later[0].role == "layer" and not tie.trace.complete:  # and in the stacks not yet reached
        found[later[0]._replace(key=f"{later[0].site_key} repeated")] = None
        second_stack = (use for use in later if use.site_key != later[0].site_key)
        found |= {use._replace(key=use.site_key): None for use in second_stack}
    is_a_loop = later[0].role == "rnn" and later[0].site_key == tie.uses[0][0].site_key
    if is_a_loop and not tie.trace.complete:  # and in the passes not yet reached
        found[later[0]._replace(key=later[0].site_key)] = None
    for calls in tie.two_way_calls:
        for forward, backward in calls:
            found[backward] = f"{backward.scope}/bw"
            if forward.scope != calls[0][0].scope:
                found[forward] = f"{forward.scope}/fw"
    return found


def _in_scopes_that_share(flow: Flow) -> Iterator[Tie]:
    """The code says by `reuse` who shares, as was needed before a cell kept its weights."""
    for made, uses in {**flow.uses_by_object("rnn"), **flow.uses_by_object("direction")}.items():
        firsts = {use.scope: use for use in reversed(uses)}
        if len(firsts) < 2 or len({(use.cell, use.path[-1].site) for use in uses}) > 1:
            continue
        is_reused = any(use.reuses for use in uses)
        is_sure = all(both_happen(uses[0].guard, use.guard) for use in uses)
        if is_reused and is_sure and not any(use.reuses for use in firsts.values()):
            message = "one cell object is run in several scopes, which ties their weights"
            related = ((made[-1].site, "the cell is constructed once, here"),)
            site, size = uses[0].path[-1].site, len(uses) - 1
            yield Tie(flow, message, site, related, (tuple(uses),), is_by_scope=True, size=size)


def _on_two_widths(flow: Flow) -> Iterator[Tie]:
    uses = [use for use in flow.trace.uses if use.role == "misfit"]
    if uses and not flow.trace.complete:
        first, later = uses[:2]
        if first.path and later.path and first.made:
            message = (
                "one cell object is run on inputs of two widths, and has weights for the first"
            )
            related = (
                (first.made[-1].site, "the cell is constructed once, here"),
                (first.path[-1].site, "first use"),
            )
            pairs = tuple(zip(uses[::2], uses[1::2], strict=True))
            yield Tie(flow, message, later.path[-1].site, related, pairs)


def _with_the_backward_stack(groups: list[list[CellUse]]) -> list[list[CellUse]]:
    """One cell in all layers of two stacks, one for each direction, is one fault."""
    by_cell: dict[int, list[list[CellUse]]] = defaultdict(list)
    for uses in groups:
        by_cell[uses[0].cell].append(uses)
    joined = {}
    for cell, own in by_cell.items():
        if [uses[0].role for uses in own if uses[1:]] == ["layer", "layer", "direction"]:
            if len(own) == 3 and own[0][0].path[:-1] == own[1][0].path[:-1]:
                joined[cell] = own[0] + own[1]
    return [uses for uses in groups if uses[0].cell not in joined] + list(joined.values())


def _backward_places(flow: Flow, uses: tuple[CellUse, ...]) -> tuple[Site, ...]:
    """If the uses fill two stacks: the second, and the RNN that takes both."""
    use, last = uses[1], uses[-1]
    if use.role != "layer" or last.container == use.container:
        return ()
    runs = (u for u in flow.trace.uses if (u.cell, u.role) == (use.cell, "direction"))
    return tuple(u.path[-1].site for u in (last, *islice(runs, 1)))


def _with_later_layers(flow: Flow, groups: list[list[CellUse]]) -> list[list[CellUse]]:
    """One cell in both directions of two layers is one fault, with four uses."""
    joined: list[list[CellUse]] = []
    lowest: dict[int, list[CellUse]] = {}
    for uses in groups:
        lower = lowest.get(uses[0].cell) if uses[1:] else None
        feeding = flow.above([uses[0].input]) if lower and uses[0].input is not None else ()
        if lower and lower[-1].path != uses[0].path and lower[-1].path[:-1] == uses[0].path[:-1]:
            if any(flow.nodes[node].path == lower[-1].path for node in feeding):
                lower += uses
                continue
        joined.append(uses)
        if uses[1:]:
            lowest.setdefault(uses[0].cell, uses)
    return joined


def _ties(flow: Flow, first: CellUse, second: CellUse) -> bool:
    """One cell in two RNN calls is how sharing is done, unless they are layers or directions."""
    if first.role != "rnn":
        return True
    if first.input is None or second.input is None:
        return False
    if not first.is_one_direction and flow.is_reversal([first.input], [second.input]):
        return True
    in_a_loop = [step.site for step in first.path] == [step.site for step in second.path]
    is_stacked = in_a_loop and first.scope != second.scope  # other layers may lie between
    feeding = flow.above(
        [second.input],
        (NodeKind.RNN, NodeKind.LOOKUP)
        if is_stacked
        else (NodeKind.RNN, NodeKind.LAYER, NodeKind.LOOKUP),
    )
    own = [
        n
        for n in feeding
        if flow.nodes[n].kind == NodeKind.RNN and flow.nodes[n].path == first.path
    ]
    return bool(own) and (is_stacked or not feeding & flow.weights)


def _lists_layers(product: ast.AST | None) -> bool:
    """A layer that is kept under a name, or taken for some steps, may be repeated on purpose."""
    if not isinstance(product, ast.BinOp):
        return False
    listed, count = product.left, product.right
    listed, count = (listed, count) if isinstance(listed, ast.List) else (count, listed)
    is_in_place = isinstance(listed, ast.List) and isinstance(listed.elts[0], ast.Call)
    counted = words_in(ast.unparse(count))
    return bool(counted & words.DEPTH) or (is_in_place and not counted & words.REPEATS)


def _is_one_of_two_choices(workspace: Workspace, site: Site) -> bool:
    """The `else` of `[cell] * n` makes n cells, so that a repair would make the test pointless."""
    syntax, node = workspace.syntax(site.file), workspace.node(site)
    around = syntax.ancestors(node) if node else ()
    if not (choice := next((a for a in around if isinstance(a, ast.If | ast.IfExp)), None)):
        return False
    inside = [part for part in ast.walk(choice) if isinstance(part, ast.comprehension)]
    repeated = (n for n in ast.walk(choice) if isinstance(n, ast.BinOp) and is_repetition(n))
    counts = {ast.dump(n.right) for n in repeated}
    return bool(choice.orelse) and any(
        ast.dump(count) in counts for loop in inside for count in getattr(loop.iter, "args", ())
    )
