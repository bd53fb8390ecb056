"""Findings, repairs and variables in the protocol's terms."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from lsprotocol import types

from rewrite import api
from rewrite.lsp.documents import Document, Documents
from rewrite.lsp.lines import Lines

VERIFY = "reusefix.verifyAndApply"
_MOST_LISTED = 8
Edits = Sequence[tuple[Document, list[types.TextEdit]]]


def diagnostic(finding: api.Finding, documents: Documents) -> types.Diagnostic:
    assumed = f" (with {finding.assumption})" if finding.assumption else ""
    reasons = [piece.sentence for piece in finding.evidence if piece.intent is finding.intent]
    intent = f"{finding.intent}: {reasons[0]}" if reasons else "needs a choice"
    intent = "; ".join([intent, *map(str, finding.parts[1:])])
    return types.Diagnostic(
        documents.locate(finding.location).range,
        f"{finding.message}{assumed} [{intent}]",
        types.DiagnosticSeverity.Warning,
        code=finding.rule.code,
        source="reusefix",
        related_information=[
            types.DiagnosticRelatedInformation(documents.locate(place), place.label)
            for place in finding.related
        ],
    )


def workspace_edit(edits: Edits, versioned: bool) -> types.WorkspaceEdit:
    if not versioned:
        return types.WorkspaceEdit(changes={document.uri: found for document, found in edits})
    name = types.OptionalVersionedTextDocumentIdentifier
    return types.WorkspaceEdit(
        document_changes=[types.TextDocumentEdit(name(d.uri, d.version), e) for d, e in edits]
    )


def actions(
    finding: api.Finding, documents: Documents, versioned: bool, ticket: str | None
) -> Iterator[types.CodeAction]:
    """Edits come whole, with nothing to resolve. Without a `ticket`, nothing may be run."""
    kind, about = types.CodeActionKind.QuickFix, [diagnostic(finding, documents)]
    for repair in finding.repairs:
        edit = workspace_edit(documents.edits(repair.changes), versioned)
        preferred = finding.intent is not None
        yield types.CodeAction(repair.title, kind, about, is_preferred=preferred, edit=edit)
    for repair in finding.repairs if ticket else ():
        title = f"Verify and apply: {repair.title.partition(':')[0]}"
        command = types.Command(title, VERIFY, arguments=[ticket, repair.intent.value])
        yield types.CodeAction(title, kind, about, command=command)
    if suppression := _suppression(finding, documents):
        title = f"Suppress {finding.rule.code} here"
        yield types.CodeAction(title, kind, about, edit=workspace_edit(suppression, versioned))


def _suppression(finding: api.Finding, documents: Documents) -> Edits:
    """On a line of its own if the finding's line goes on in a string or after a backslash."""
    place = finding.location
    document = documents.document(place.path, place.cell)
    lines, comment = Lines(document.text, documents.encoding), f"# noqa: {finding.rule.code}"
    whole = lines.lines[place.line - 1]
    line = whole.rstrip("\r\n")
    if line.endswith("\\") or line.count('"""') % 2 or line.count("'''") % 2:
        if place.line > 1 and lines.lines[place.line - 2].rstrip().endswith("\\"):
            return []
        column, text = 1, line[: len(line) - len(line.lstrip())] + comment + whole[len(line) :]
    else:
        column, text = len(line) + 1, f"  {comment}"
    position = lines.position(place.line, column)
    return [(document, [types.TextEdit(types.Range(position, position), text)])]


def _code(text: str) -> str:
    """A code span that no text can break out of."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return (
        f"{fence} {' '.join(text.split())} {fence}" if "`" in text or "\n" in text else f"`{text}`"
    )


def hover(variables: Sequence[api.Weights]) -> str:
    blocks: dict[str, list[str]] = {}
    for variable in variables[:_MOST_LISTED]:
        shape = f" {_code(variable.dimensions)}" if variable.shape is not None else ""
        name = f"{_code(variable.name)}{shape}{' **collides**' if variable.collides else ''}"
        uses = [f"- {_code(_place(use))} {_code(use.text.strip())}" for use in variable.uses]
        heading = "Shared by:" if variable.is_shared else "Used once, by:"
        blocks.setdefault("\n".join([heading, *uses[:_MOST_LISTED]]), []).append(name)
    more = [f"and {len(variables) - _MOST_LISTED} more"] if len(variables) > _MOST_LISTED else []
    return "\n\n".join([*("  \n".join(n) + f"\n\n{uses}" for uses, n in blocks.items()), *more])


def _place(use: api.Location) -> str:
    cell = f":cell {use.cell}" if use.cell else ""
    return f"{os.path.basename(use.path)}{cell}:{use.line}" + (
        f" ({use.label})" if use.label else ""
    )
