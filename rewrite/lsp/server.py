"""The protocol's handlers."""

import gc
import os
import sys
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from rewrite import __version__, api
from rewrite.lsp import presenting
from rewrite.lsp.checker import Checker
from rewrite.lsp.documents import Documents, path_of
from rewrite.lsp.verifying import Offer, verify_and_apply

_MOST_OFFERS = 64
_WATCHED = ("**/*.py", "**/*.ipynb", "**/pyproject.toml", "**/reusefix.toml", "**/.gitignore")
_READ = (".py", ".ipynb", ".toml", ".gitignore")
_PYTHON_CELLS = types.NotebookDocumentFilterWithCells([types.NotebookCellLanguage("python")])


class _Protocol(LanguageServerProtocol):
    @lsp_method(types.WORKSPACE_EXECUTE_COMMAND)
    async def lsp_workspace__execute_command(  # type: ignore[override]
        self, params: types.ExecuteCommandParams
    ) -> object:
        """pygls runs a command as a task of its own, which `$/cancelRequest` does not reach."""
        arguments = params.arguments or ()
        if params.command != presenting.VERIFY or list(map(type, arguments)) != [str, str]:
            raise JsonRpcInvalidParams(f"the only command is {presenting.VERIFY}(ticket, intent)")
        return await _verify(*map(str, arguments))


class Server(LanguageServer):
    """`settings` are the editor's: `python`, the interpreter that it has chosen, and `trusted`."""

    def __init__(self) -> None:
        super().__init__(
            "reusefix",
            __version__,
            protocol_cls=_Protocol,
            text_document_sync_kind=types.TextDocumentSyncKind.Full,
            notebook_document_sync=types.NotebookDocumentSyncOptions([_PYTHON_CELLS]),
        )
        self.documents = Documents()
        self.checker = Checker(self, self.documents)
        self.settings: dict[str, Any] = {}
        self.offers: dict[str, Offer] = {}

    @property
    def is_trusted(self) -> bool:
        return self.settings.get("trusted", True) is True

    @property
    def takes_versions(self) -> bool:
        edits = getattr(self.client_capabilities.workspace, "workspace_edit", None)
        return bool(edits and edits.document_changes)

    def configure(self, settings: object) -> None:
        if isinstance(settings, dict):
            own = settings.get("reusefix", settings)
            self.settings |= own if isinstance(own, dict) else {}

    def offer(self, offer: Offer) -> str:
        self.offers[ticket := uuid.uuid4().hex] = offer
        if len(self.offers) > _MOST_OFFERS:
            del self.offers[next(iter(self.offers))]
        return ticket


server = Server()


@server.feature(types.INITIALIZE)
def _initialize(params: types.InitializeParams) -> None:
    encoding = server.workspace.position_encoding
    server.documents.encoding = str(getattr(encoding, "value", encoding))
    folders = [folder.uri for folder in params.workspace_folders or ()]
    server.documents.folders = tuple(filter(None, (*folders, params.root_uri)))
    server.configure(params.initialization_options)


@server.feature(types.INITIALIZED)
def _watch_files(params: types.InitializedParams) -> None:
    watching = getattr(server.client_capabilities.workspace, "did_change_watched_files", None)
    if watching and watching.dynamic_registration:
        watchers = [types.FileSystemWatcher(pattern) for pattern in _WATCHED]
        # An editor reports a folder that is renamed, and not the files in it.
        comes_or_goes = types.WatchKind.Create | types.WatchKind.Delete
        watchers.append(types.FileSystemWatcher("**/*", comes_or_goes))
        options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
        files = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        server.client_register_capability(types.RegistrationParams([files]))


@server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
def _configure(params: types.DidChangeConfigurationParams) -> None:
    server.configure(params.settings)
    server.checker.refresh()


@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _files_changed(params: types.DidChangeWatchedFilesParams) -> None:
    """Not for each file that a training run writes. What is gone may have been a folder."""
    paths = (path_of(change.uri) for change in params.changes)
    if any(path.lower().endswith(_READ) or not os.path.isfile(path) for path in paths):
        server.checker.refresh()


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _saved(params: types.DidSaveTextDocumentParams) -> None:
    """Not every editor watches files, so this is another chance to notice new settings."""
    server.checker.refresh()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _open(params: types.DidOpenTextDocumentParams) -> None:
    item, path = params.text_document, path_of(params.text_document.uri)
    if not path.lower().endswith((".ipynb", ".toml")):
        server.documents.open_tab(item, path)
        server.checker.refresh(path)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _change(params: types.DidChangeTextDocumentParams) -> None:
    if path := server.documents.holder(params.text_document.uri):
        server.documents.change(params.text_document, params.content_changes)
        server.checker.refresh(path)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(params: types.DidCloseTextDocumentParams) -> None:
    server.checker.refresh(server.documents.close_tab(params.text_document.uri))


@server.feature(types.NOTEBOOK_DOCUMENT_DID_OPEN)
def _open_notebook(params: types.DidOpenNotebookDocumentParams) -> None:
    server.documents.close(path := path_of(params.notebook_document.uri, ".ipynb"))
    for item in params.cell_text_documents:
        server.documents.put(item)
    cells = types.NotebookCellArrayChange(0, 0, params.notebook_document.cells)
    server.documents.place_cells(path, cells)
    server.checker.refresh(path)


@server.feature(types.NOTEBOOK_DOCUMENT_DID_CHANGE)
def _change_notebook(params: types.DidChangeNotebookDocumentParams) -> None:
    documents, path = server.documents, path_of(params.notebook_document.uri, ".ipynb")
    if cells := params.change.cells:
        if structure := cells.structure:
            for closed in structure.did_close or ():
                documents.by_uri.pop(closed.uri, None)
            for item in structure.did_open or ():
                documents.put(item)
            documents.place_cells(path, structure.array)
        for content in cells.text_content or ():
            documents.change(content.document, content.changes)
        server.checker.refresh(path)


@server.feature(types.NOTEBOOK_DOCUMENT_DID_CLOSE)
def _close_notebook(params: types.DidCloseNotebookDocumentParams) -> None:
    server.documents.close(path := path_of(params.notebook_document.uri, ".ipynb"))
    server.checker.refresh(path)


@server.feature(
    types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix])
)
async def _actions(params: types.CodeActionParams) -> list[types.CodeAction]:
    if params.context.only and types.CodeActionKind.QuickFix not in params.context.only:
        return []
    earlier = dict(server.documents.parts)
    if (
        path := server.documents.holder(params.text_document.uri)
    ) and earlier != server.documents.parts:
        server.checker.refresh(path)
    asked = server.documents.snapshot()
    await server.checker.settled()
    found: list[types.CodeAction] = []
    lines = range(params.range.start.line, params.range.end.line + 1)
    for entry, finding in server.checker.current().values() if asked == server.documents else ():
        place = asked.locate(finding.location)
        is_near = place.range.start.line <= lines[-1] and lines[0] <= place.range.end.line
        if place.uri == params.text_document.uri and is_near:
            options = server.checker.options(asked, finding.location)
            for planned in await _quietly(partial(_planned, entry, finding, options)):
                ticket = server.offer(Offer(entry, planned, asked)) if server.is_trusted else None
                found += presenting.actions(planned, asked, server.takes_versions, ticket)
    return found if asked == server.documents else []


def _planned(entry: str, finding: api.Finding, options: api.Options) -> list[api.Finding]:
    return [f for f in api.plan([entry], options).findings if f.rule == finding.rule]


async def _quietly(work: Callable[[], list[Any]]) -> list[Any]:
    """Faulty settings are reported once, with the diagnostics."""
    try:
        return await server.checker.analyse(work)
    except api.ReusefixError:
        return []


@server.feature(types.TEXT_DOCUMENT_HOVER)
async def _hover(params: types.HoverParams) -> types.Hover | None:
    asked, uri = server.documents.snapshot(), params.text_document.uri
    path = asked.holder(uri)
    if path is None:
        return None
    cell = asked.parts[path].index(uri) + 1 if path.lower().endswith(".ipynb") else None
    line = params.position.line + 1
    options = server.checker.options(asked, api.Location(path, line, 1, line, 1, cell))
    entries = [entry for entry in asked.parts if server.checker.depends(entry, path)]
    for model in await _quietly(partial(api.variables, entries, options)):
        places = [(variable, asked.locate(variable.made).range) for variable in model.variables]
        under = [(v, span) for v, span in places if span.start <= params.position <= span.end]
        if under:
            text = presenting.hover([variable for variable, _ in under])
            return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), under[0][1])
    return None


@server.command(presenting.VERIFY)  # announces it to the editor; `_Protocol` runs it
async def _verify(ticket: str, intent: str) -> dict[str, object]:
    python = server.settings.get("python")
    if not server.is_trusted:
        applied, verdict = False, "verifying runs your code, and this workspace is not trusted"
    elif ticket not in server.offers or intent not in tuple(api.Intent):
        applied, verdict = False, "that action is out of date; ask for the quick fixes again"
    else:
        options = {"intent": api.Intent(intent), "active_python": python and str(python)}
        applied, verdict = await verify_and_apply(
            server, server.documents, server.offers[ticket], options, server.takes_versions
        )
    level = types.MessageType.Info if applied else types.MessageType.Warning
    # VS Code would make a link of `[text](target)` in a message.
    text = f"reusefix: {verdict}".replace("](", "] (")
    server.window_show_message(types.ShowMessageParams(level, text))
    return {"applied": applied, "verdict": verdict}


def serve() -> None:
    gc.set_threshold(500_000)  # a backstop: the checker collects between analyses
    gc.enable()
    streams = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr  # a stray print would corrupt the protocol
    server.start_io(*streams)
