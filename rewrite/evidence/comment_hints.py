"""What the author's own words say about two uses of one function."""

from __future__ import annotations

import ast
import re

from rewrite.evidence import words
from rewrite.evidence.pair import Heuristic, Pair
from rewrite.evidence.sharing import loop_over_time, results_are_compared
from rewrite.evidence.stacking import loop_over_layers
from rewrite.evidence.stated import written_to_be_reused
from rewrite.evidence.words import words_in
from rewrite.model.fault import HINT, Evidence, Intent
from rewrite.model.trace import Site
from rewrite.source.comments import comment_of
from rewrite.source.syntax import last_name
from rewrite.source.workspace import Workspace


def the_author_says_so(pair: Pair) -> Evidence | None:
    sentences = re.split(r"[.;\n]", "\n".join(_remarks(pair)).lower())
    said = [
        (intent, match, sentence)
        for intent, phrase in words.PHRASES.items()
        for sentence in sentences
        if (match := re.search(phrase, sentence))
    ]
    if len({intent for intent, _, _ in said}) != 1 or any(
        re.search(words.DENIAL, s) for _, _, s in said
    ):
        return None
    return Evidence(said[0][0], HINT, f"the text beside it says “{said[0][1][0]}”")


def named_after_the_first_input(pair: Pair) -> Evidence | None:
    """`encode(left, "left_rnn")` was pasted for `right`, and its name was left as it was."""
    if not pair.same_code or pair.loop or pair.chained:
        return None
    first, second = (_given_names(pair.entry(copy)) for copy in (pair.a, pair.b))
    parts = "_{}_".format(pair.b.accesses[0].name.lower().replace("/", "_"))
    named = [[name for name in side if f"_{name.lower()}_" in parts] for side in (first, second)]
    if named[0] and not named[1] and second - first:
        sentence = f"it is named after `{min(named[0])}`, which only the first use reads"
        return Evidence(Intent.SEPARATE, HINT, sentence)
    return None


def _given_names(call: ast.AST | None) -> set[str]:
    given = call.args if isinstance(call, ast.Call) else []
    return {last_name(item) for item in given if isinstance(item, ast.Name | ast.Attribute)}


def words_against_sharing(pair: Pair) -> Evidence | None:
    """Twins with weights of their own look like any twins, so the author's words raise a doubt."""
    sentences = re.split(r"[.;\n]", "\n".join(_remarks(pair)).lower())
    said = (re.search(words.OWN_WEIGHTS, s) for s in sentences if not re.search(words.DENIAL, s))
    if match := next(filter(None, said), None):
        if sharing := written_to_be_reused(pair) or results_are_compared(pair):
            return Evidence(Intent.SEPARATE, sharing.weight, f"the text speaks of “{match[0]}”")
    return None


def words_against_the_loop(pair: Pair) -> Evidence | None:
    """Only a word says what a loop counts, so other words may put that in doubt."""
    if not pair.loop:
        return None
    sentences = [s for s in _loop_remarks(pair) if not re.search(words.DENIAL, s)]
    if layers := loop_over_layers(pair):
        entry = pair.entry(pair.b)
        names = [pair.b.accesses[0].name, last_name(entry) if entry else ""]
        if any(re.match(words.TIED_ALONG_THE_DEPTH, text) for text in sentences) or any(
            re.search(words.TIED_UNIT, text) for text in names
        ):
            return Evidence(Intent.SHARE, layers.weight, "the text speaks of tying the layers")
    if (steps := loop_over_time(pair)) and any(
        re.match(words.OWN_FOR_EACH_STEP, text) for text in sentences
    ):
        return Evidence(Intent.SEPARATE, steps.weight, "the text gives each step its own weights")
    return None


def _loop_remarks(pair: Pair) -> list[str]:
    """The sentences beside a loop, in it and its callees, and at the head of its file."""
    site = pair.b.step.site
    file = pair.workspace.file(site.file)
    comments = map(comment_of, file.lines[site.line - 1 : site.end_line])
    callees = (pair.function_at(step.site) for step in pair.route(pair.b.accesses[0]))
    holders = (file.tree, *filter(None, callees))
    docstrings = [*_remarks(pair), *(ast.get_docstring(holder) or "" for holder in holders)]
    text = ".".join(remark.replace("\n", " ") for remark in (*comments, *docstrings))
    return re.split(r"[.;]", text.lower())


def say_it_is_shared(workspace: Workspace, site: Site) -> bool:
    """Whether the names or comments at a statement, or the docstrings around it, speak of tying."""
    syntax, node = workspace.syntax(site.file), workspace.node(site)
    if node is None:
        return False
    statement = syntax.statement(node)
    holders = [a for a in syntax.ancestors(node) if isinstance(a, ast.FunctionDef | ast.ClassDef)]
    lines = syntax.file.lines[max(statement.lineno - 3, 0) : statement.end_lineno]
    tests = (syntax.text(a.test) for a in syntax.ancestors(node) if isinstance(a, ast.If))
    texts = [*(re.sub(words.PADDING, "", line) for line in lines), *tests]
    texts += [f"{holder.name} {ast.get_docstring(holder) or ''}" for holder in holders]
    texts += [ast.get_docstring(syntax.file.tree) or ""]
    return any(
        words_in(text) & words.LOOSE_TYING and not re.search(words.DENIAL, text.lower())
        for text in texts
    )


def statement_speaks_of_tying(workspace: Workspace, site: Site) -> bool:
    """By its names, its comments, or the condition that it runs under."""
    syntax, node = workspace.syntax(site.file), workspace.node(site)
    if node is None:
        return False
    statement, lines = syntax.statement(node), syntax.file.lines
    is_block = isinstance(statement, ast.For | ast.While | ast.With)
    texts = lines[statement.lineno - 1 : statement.lineno if is_block else statement.end_lineno]
    texts += [line for line in lines[: statement.lineno - 1][-1:] if line.lstrip().startswith("#")]
    texts += [
        syntax.text(block.test)
        for block in syntax.ancestors(node)
        if isinstance(block, ast.If) and syntax.member(block.body, node)
    ]
    return any(
        words_in(text) & words.TYING and not re.search(words.DENIAL, text.lower()) for text in texts
    )


def argument_is_tied_by_choice(workspace: Workspace, site: Site) -> bool:
    """As after `if tie_directions: bw = fw`, in whichever branch that stands."""
    syntax, call = workspace.syntax(site.file), workspace.node(site)
    if not isinstance(call, ast.Call):
        return False
    given = {ast.unparse(value) for value in (*call.args, *(k.value for k in call.keywords))}
    for choice in (node for node in syntax.parents if isinstance(node, ast.If | ast.IfExp)):
        if words_in(syntax.text(choice.test)) & words.CHOICE_OF_TYING:
            assignments = (n for n in ast.walk(syntax.statement(choice)) if type(n) is ast.Assign)
            if any(ast.unparse(target) in given for n in assignments for target in n.targets):
                return True
    return False


def _remarks(pair: Pair) -> list[str]:
    """The docstrings of caller and callee, and the comments at the two uses."""
    sites = [pair.b.step.site, *(step.site for step in pair.route(pair.b.accesses[0])[:1])]
    found = []
    for site in sites:
        syntax, function = pair.workspace.syntax(site.file), pair.function_at(site)
        holder = function or syntax.file.tree
        found.append(ast.get_docstring(holder) or "")
        if function and isinstance(owner := syntax.parents[function], ast.ClassDef):
            found.append(ast.get_docstring(owner) or "")
    for site in dict.fromkeys(
        (pair.a.step.site, pair.b.step.site, pair.b.accesses[0].path[-1].site)
    ):
        lines = pair.workspace.file(site.file).lines
        found += map(comment_of, lines[max(site.line - 2, 0) : site.line])
    return found


HEURISTICS: tuple[Heuristic, ...] = (
    the_author_says_so,
    named_after_the_first_input,
    words_against_sharing,
    words_against_the_loop,
)
