"""No repair goes against a comment, also where that is mistyped or stands beside the finding."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rewrite.model.fault import Intent, Violation
from rewrite.model.trace import Site
from rewrite.source import comments
from rewrite.source.comments import Directive
from rewrite.source.workspace import Workspace

if TYPE_CHECKING:
    from rewrite.engine.diagnose import Diagnostic


def obeyed(diagnostics: Iterable[Diagnostic], workspace: Workspace) -> set[tuple[str, int]]:
    """The comments that answer, agree with or silence one of these: they are for no other."""
    keys = set()
    for one in diagnostics:
        keys |= {found.key for found in _answers(one, workspace)}
        near = comments.near(workspace, one.sites)
        keys |= {c.key for c in near if c.word == one.decision.intent or c.silences(one.rule)}
    return keys


def comment_against(diagnostic: Diagnostic, workspace: Workspace) -> str | None:
    site, intent = diagnostic.violation.site, diagnostic.decision.intent

    def cited(found: Directive) -> str:
        place = workspace.place(site._replace(file=found.key[0], line=found.line), site)
        return f"the comment `{found.word}` at {place}"

    own = [found for found in comments.at(workspace, site) if found.word in tuple(Intent)]
    if other := next((found for found in own if found.word != own[0].word), None):
        return f"{cited(other)} contradicts `{own[0].word}`"
    is_answered = any(found.word == intent for found in _answers(diagnostic, workspace))
    for found in comments.near(workspace, dict.fromkeys(_involved(diagnostic.violation))):
        if found.word not in comments.WORDS:
            return f"{cited(found)} is none of {', '.join(f'`{word}`' for word in comments.WORDS)}"
        is_another_intent = found.word in tuple(Intent) and found.word != intent and not is_answered
        if is_another_intent or found.silences(diagnostic.rule):
            if found.key not in workspace.obeyed_comments():
                here = workspace.place(site, site)
                return f"{cited(found)} may be meant for this; put the answer at {here}"
    return None


def _answers(diagnostic: Diagnostic, workspace: Workspace) -> Iterator[Directive]:
    sites = diagnostic.finder.answered_at(diagnostic.violation, workspace)
    near = (found for site in sites for found in comments.at(workspace, site))
    return (found for found in near if found.word in tuple(Intent))


def _involved(violation: Violation) -> Iterator[Site]:
    """From where the paths part. Further out is code that only happens to run the fault."""
    yield from (violation.site, *(site for site, _ in violation.related))
    paths = violation.paths
    depth = len(violation.holder) if paths else 0
    yield from (step.site for path in paths for step in path[min(depth, len(path) - 1) :])
