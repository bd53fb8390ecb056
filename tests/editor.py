"""An editor's side of the protocol: its buffers, and what it does with the server's edits."""

import asyncio
import os
import re
import sys
from pathlib import Path

import pytest_lsp
from lsprotocol import types

SERVER = [str(Path(sys.executable).with_name("reusefix")), "lsp"]
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Editor:
    def __init__(self, folder):
        self.folder, self.texts, self.versions, self.published = folder, {}, {}, {}

    async def start(self, profile, encoding=None, **settings):
        self.client = client = pytest_lsp.make_test_lsp_client()
        handlers = client.protocol.fm.features
        record = handlers[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS]

        def published(params):
            self.published[params.uri] = params
            record(params)

        handlers[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = published
        handlers[types.CLIENT_REGISTER_CAPABILITY] = lambda params: None
        handlers[types.WORKSPACE_APPLY_EDIT] = lambda params: types.ApplyWorkspaceEditResult(
            self.apply(params.edit)
        )
        # lsprotocol would read an action that has a command as a bare command.
        converter = client.protocol._converter
        converter.register_structure_hook(
            types.Command | types.CodeAction,
            lambda value, _: converter.structure(value, types.CodeAction),
        )
        await client.start_io(*SERVER, cwd=self.folder, env=os.environ)
        capabilities = pytest_lsp.client_capabilities(profile)
        if encoding:
            capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])
        answer = await client.initialize_session(
            types.InitializeParams(
                capabilities, root_uri=self.folder.as_uri(), initialization_options=settings
            )
        )
        self.encoding = answer.capabilities.position_encoding
        return self

    async def stop(self):
        await self.client.shutdown_session()
        await self.client.stop()

    def uri(self, name):
        return name if ":" in name else (self.folder / name).as_uri()

    def item(self, name, text):
        uri = self.uri(name)
        self.texts[uri], self.versions[uri] = text, 1
        return types.TextDocumentItem(uri, "python", 1, text)

    def open(self, name, text=None):
        text = (self.folder / name).read_bytes().decode() if text is None else text
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(self.item(name, text)))

    def type(self, name, text):
        uri = self.uri(name)
        self.texts[uri], self.versions[uri] = text, self.versions[uri] + 1
        which = types.VersionedTextDocumentIdentifier(self.versions[uri], uri)
        changes = [types.TextDocumentContentChangeWholeDocument(text)]
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(which, changes))

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.002)

    async def diagnostics(self, name, count=None):
        """Those of the current text, once there are `count` of them."""
        uri = self.uri(name)

        def has_arrived():
            last = self.published.get(uri)
            is_current = last and last.version == self.versions.get(uri)
            return is_current and count in (None, len(last.diagnostics))

        await self.until(has_arrived)
        return list(self.published[uri].diagnostics)

    async def actions(self, name, span):
        found = await self.client.text_document_code_action_async(
            types.CodeActionParams(
                types.TextDocumentIdentifier(self.uri(name)), span, types.CodeActionContext([])
            )
        )
        return list(found)

    async def action(self, name, title):
        (first, *_) = await self.diagnostics(name)
        return next(a for a in await self.actions(name, first.range) if a.title.startswith(title))

    def run(self, action):
        params = types.ExecuteCommandParams(action.command.command, action.command.arguments)
        return asyncio.ensure_future(self.client.workspace_execute_command_async(params))

    def offset(self, text, position):
        lines, (codec, width) = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text), CODECS[self.encoding]
        head = lines[position.line].encode(codec)[: position.character * width].decode(codec)
        return sum(map(len, lines[: position.line])) + len(head)

    def selected(self, name, span):
        text = self.texts[self.uri(name)]
        return text[self.offset(text, span.start) : self.offset(text, span.end)]

    def apply(self, edit):
        """As an editor does: all or nothing, and not to a text that has moved on."""
        changes = edit.document_changes or ()
        if any(c.text_document.version != self.versions.get(c.text_document.uri) for c in changes):
            return False
        for uri, edits in (edit.changes or {c.text_document.uri: c.edits for c in changes}).items():
            if uri not in self.texts:
                self.open(uri.removeprefix(self.folder.as_uri() + "/"))
            text = self.texts[uri]
            for one in reversed(edits):
                start, end = (self.offset(text, p) for p in (one.range.start, one.range.end))
                text = text[:start] + one.new_text + text[end:]
            self.type(uri, text)
        return True
