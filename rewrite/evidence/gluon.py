"""Two Gluon blocks with one prefix. `forward` is not followed, so only the text can tell."""

from __future__ import annotations

import ast

from rewrite.evidence import words
from rewrite.evidence.comment_hints import say_it_is_shared
from rewrite.evidence.pair import Doubt, Heuristic, Pair, loop_words, separate, share
from rewrite.evidence.words import words_in
from rewrite.model.fault import Evidence, Intent, Weight
from rewrite.model.flow import Instance
from rewrite.model.trace import Origin
from rewrite.source.syntax import argument_of


def _are_blocks(pair: Pair) -> bool:
    return all(access.origin is Origin.GLUON for access in pair.b.accesses)


def _holder(pair: Pair, copy: Instance) -> str:
    """What the block is assigned to."""
    node = pair.node(copy.step)
    statement = node and pair.workspace.syntax(copy.step.site.file).statement(node)
    return "".join(map(ast.unparse, getattr(statement, "targets", ())[:1]))


def _mentions(node: ast.AST | None, text: str) -> bool:
    parts = ast.walk(node) if node and text else ()
    return any(isinstance(p, ast.Name | ast.Attribute) and ast.unparse(p) == text for p in parts)


def given_the_firsts_parameters(pair: Pair) -> Evidence | None:
    call = pair.node(pair.b.step)
    if _are_blocks(pair) and isinstance(call, ast.Call):
        if _mentions(argument_of(call, "params"), _holder(pair, pair.a)):
            return share(Weight.STATED, "the second block is given the first one's parameters")
    return None


def distinct_gluon_blocks(pair: Pair) -> Evidence | None:
    if _are_blocks(pair) and not given_the_firsts_parameters(pair):
        return separate(Weight.WEAK, "they are two block objects, with no `params=` between them")
    return None


def prefix_may_be_meant_to_share(pair: Pair) -> Doubt | None:
    """Equal names do share in TensorFlow, and among symbols."""
    if _are_blocks(pair) and (sign := _sign_of_sharing(pair)):
        return Doubt(Intent.SHARE, Weight.FIRM, sign)
    return None


def _sign_of_sharing(pair: Pair) -> str | None:
    first, second = holders = [_holder(pair, copy) for copy in (pair.a, pair.b)]
    syntax, node = pair.workspace.syntax(pair.b.step.site.file), pair.node(pair.b.step)
    around = [a for a in syntax.ancestors(node) if isinstance(a, ast.ClassDef)] if node else []
    if pair.loop and loop_words(pair.loop) & (words.RECURSION | words.TIME | words.PYRAMID):
        return "the loop counts steps, recursions or the levels of a pyramid"
    if first != second and _mentions(node, f"{first}.prefix"):
        return "the second block takes the first one's prefix"
    for term in syntax.every(ast.BinOp) if first != second else ():
        if isinstance(term.op, ast.Sub) and all(_mentions(term, holder) for holder in holders):
            return "their results are compared by their difference"
    kinds = words_in(" ".join(owner.name for owner in around)) & words.TWIN_NETWORKS
    if twins := words.twins_in(first, second) or min(kinds, default=None):
        return f"they are named like the sides of one network ({twins})"
    sites = (pair.b.step.site, pair.b.accesses[0].path[-1].site)
    is_named_so = words_in(pair.b.accesses[0].name) & (words.COMMON | words.TIED_LAYER)
    if is_named_so or any(say_it_is_shared(pair.workspace, site) for site in sites):
        return "the names or the text beside them speak of sharing"
    return None


HEURISTICS: tuple[Heuristic, ...] = (
    given_the_firsts_parameters,
    distinct_gluon_blocks,
    prefix_may_be_meant_to_share,
)
