"""The server, driven as VS Code and Neovim drive it."""

import asyncio
import json
import os
import random
import subprocess

import psutil
import pytest
from lsprotocol import types

from rewrite import api
from rewrite.lsp.lines import Lines
from tests.editor import SERVER, Editor
from tests.support import ROOT, TF1, write

HELPER = """import tensorflow as tf

def embed(x):
    return tf.layers.dense(x, 2, name="embed")
"""
MODEL = """import tensorflow as tf
from helper import embed

left, right = tf.random_normal([1, 3]), tf.random_normal([1, 3])
a = embed(left)
b = embed(right)
gap = a - b
"""
OPEN_QUESTION = MODEL.replace("a - b", "tf.concat([a, b], 1)")
ALONE = HELPER + MODEL.partition("embed\n")[2]
SHARE, SEPARATE, VERIFY = "Share these weights", "Give each its own weights", "Verify and apply"


@pytest.fixture(params=["visual-studio-code", "neovim"])
async def editor(request, tmp_path):
    write(tmp_path, helper=HELPER, model=MODEL)
    (tmp_path / "reusefix.toml").write_text(f"python = {json.dumps(TF1)}\n")
    started = await Editor(tmp_path).start(request.param)
    yield started
    await started.stop()


async def test_a_finding_follows_an_unsaved_helper(editor):
    editor.open("model.py")
    (found,) = await editor.diagnostics("model.py")
    assert (found.code, editor.selected("model.py", found.range)) == ("RF101", "embed(right)")
    first = found.related_information[0]
    assert (first.message, first.location.uri) == ("first created here", editor.uri("helper.py"))
    editor.open("helper.py")
    editor.type("helper.py", HELPER.replace('"embed"', '"embed", reuse=tf.AUTO_REUSE'))
    assert await editor.diagnostics("model.py", 0) == []
    editor.type("helper.py", HELPER.replace('"embed"', '"other"'))
    assert "`other/kernel`" in (await editor.diagnostics("model.py", 1))[0].message


async def test_the_quick_fix_is_the_command_lines(editor):
    editor.open("model.py")
    action = await editor.action("model.py", SHARE)
    assert action.is_preferred and editor.apply(action.edit)
    assert await editor.diagnostics("model.py", 0) == []  # once the helper's edit is in too
    changes = api.verify([editor.folder], api.Options(verify=False)).changes
    assert editor.texts == {f"file://{path}": c.after.decode() for path, c in changes.items()}


async def test_a_choice_has_no_preferred_fix_and_can_be_suppressed(editor):
    editor.open("model.py", OPEN_QUESTION)
    (found,) = await editor.diagnostics("model.py")
    actions = await editor.actions("model.py", found.range)
    titles = [action.title.partition(":")[0] for action in actions]
    assert titles == [SHARE, SEPARATE, VERIFY, VERIFY, "Suppress RF101 here"]
    assert not any(action.is_preferred for action in actions)
    editor.apply(actions[-1].edit)
    assert await editor.diagnostics("model.py") == []


async def test_verify_and_apply_builds_the_buffers_and_leaves_the_disk(editor):
    editor.open("model.py", OPEN_QUESTION)
    result = await editor.run(await editor.action("model.py", f"{VERIFY}: {SEPARATE}"))
    assert result["applied"] and "4 variables (16 parameters) after" in result["verdict"]
    assert await editor.diagnostics("model.py", 0) == []
    assert (editor.folder / "model.py").read_text() == MODEL
    (steps,) = editor.client.progress_reports.values()
    assert (steps[0].kind, steps[1].kind, steps[-1].kind) == ("begin", "report", "end")


async def test_a_text_that_changes_during_the_build_is_left(editor):
    editor.open("model.py")
    running = editor.run(await editor.action("model.py", VERIFY))
    await editor.until(lambda: any(editor.client.progress_reports.values()))
    editor.type("model.py", MODEL + "# more\n")
    assert "changed during the build" in (await running)["verdict"]
    assert editor.texts == {editor.uri("model.py"): MODEL + "# more\n"}


async def test_a_repair_that_does_not_verify_is_not_applied(editor):
    text = MODEL + "assert len(tf.global_variables()) == 4\n"
    editor.open("model.py", text)
    result = await editor.run(await editor.action("model.py", VERIFY))
    assert not result["applied"] and "AssertionError" in result["verdict"]
    assert editor.texts == {editor.uri("model.py"): text}


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_cancelling_ends_the_build(editor):
    editor.open("model.py", MODEL + "import time\ntime.sleep(600)\n")
    running = editor.run(await editor.action("model.py", VERIFY))
    server = psutil.Process(editor.client._server.pid)
    await editor.until(lambda: len(server.children(recursive=True)) > 2)
    await editor.until(lambda: editor.client.progress_reports)
    builds, (token,) = server.children(recursive=True), editor.client.progress_reports
    editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(token))
    assert "cancelled" in (await running)["verdict"]
    await editor.until(lambda: all(map(has_ended, builds)))


async def test_cancelling_the_request_ends_the_build_too(editor):
    editor.open("model.py", MODEL + "import time\ntime.sleep(600)\n")
    command = (await editor.action("model.py", VERIFY)).command
    params = types.ExecuteCommandParams(command.command, command.arguments)
    asking = editor.client.protocol.send_request_async("workspace/executeCommand", params, "one")
    running = asyncio.ensure_future(asking)
    server = psutil.Process(editor.client._server.pid)
    await editor.until(lambda: len(server.children(recursive=True)) > 2)
    builds = server.children(recursive=True)
    editor.client.cancel_request(types.CancelParams("one"))
    assert "cancelled" in (await running)["verdict"]
    await editor.until(lambda: all(map(has_ended, builds)))


async def test_settings_reload_and_never_make_it_run_code(editor):
    trap, settings = editor.folder / "trap.sh", editor.folder / "reusefix.toml"
    trap.write_text(f"#!/bin/sh\ntouch {editor.folder}/ran\n")
    trap.chmod(0o755)
    editor.open("model.py")
    document = types.TextDocumentIdentifier(editor.uri("model.py"))
    for text, count in (
        ('ignore = ["RF101"]', 0),
        ('python = "./trap.sh"\nrun = ["model.py"]', 1),
        ('exclude = ["model.py"]', 0),
        ("", 1),
        ("selct = []", 0),
    ):
        await editor.diagnostics("model.py", 1 - count)
        settings.write_text(text)
        editor.client.text_document_did_save(types.DidSaveTextDocumentParams(document))
        for found in await editor.diagnostics("model.py", count):
            assert await editor.actions("model.py", found.range)
    assert "did you mean `select`" in editor.client.messages[0].message
    assert not (editor.folder / "ran").exists()


async def test_an_untrusted_workspace_is_never_built(editor):
    editor.open("model.py")
    offered = await editor.action("model.py", VERIFY)
    distrust = types.DidChangeConfigurationParams({"trusted": False})
    editor.client.workspace_did_change_configuration(distrust)
    assert "not trusted" in (await editor.run(offered))["verdict"]
    (found,) = await editor.diagnostics("model.py")
    assert [a.command for a in await editor.actions("model.py", found.range)] == [None, None]


async def test_hover_names_the_variable_and_who_shares_it(editor):
    editor.open("helper.py", HELPER.replace('"embed"', '"em`bed", reuse=tf.AUTO_REUSE'))
    editor.open("model.py")
    document = types.TextDocumentIdentifier(editor.uri("helper.py"))
    found = await editor.client.text_document_hover_async(
        types.HoverParams(document, types.Position(3, 22))
    )
    assert found.contents.value == (
        "`` em`bed/kernel ``  \n`` em`bed/bias `` `[2]`\n\nShared by:\n"
        "- `model.py:5` `a = embed(left)`\n- `model.py:6` `b = embed(right)`"
    )


async def test_half_typed_stale_and_deleted_files_do_no_harm(editor):
    editor.open("model.py")
    (found,) = await editor.diagnostics("model.py")
    stale = await editor.action("model.py", VERIFY)
    for length in range(0, len(MODEL), 7):
        editor.type("model.py", MODEL[:length] + "(\ud800")
        assert await editor.actions("model.py", found.range) == []
    assert not (await editor.run(stale))["applied"]
    assert await editor.actions("never-opened.py", found.range) == []
    editor.type("model.py", MODEL)
    await editor.diagnostics("model.py", 1)
    for name in ("helper.py", "model.py"):
        (editor.folder / name).unlink()
    gone = types.FileEvent(editor.uri("helper.py"), types.FileChangeType.Deleted)
    editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([gone]))
    await editor.diagnostics("model.py", 0)
    editor.open("untitled:Untitled-1", ALONE)
    assert len(await editor.diagnostics("untitled:Untitled-1")) == 1


async def test_a_notebook_is_checked_and_repaired_by_cell(editor):
    sources = ["%matplotlib inline\n" + HELPER, "a *title*", ALONE.removeprefix(HELPER).strip()]
    items = [editor.item(f"cell:{n}", source) for n, source in enumerate(sources)]
    kinds = [types.NotebookCellKind(kind) for kind in (2, 1, 2)]
    cells = [types.NotebookCell(kind, item.uri) for kind, item in zip(kinds, items, strict=True)]
    uri = editor.uri("study.ipynb")
    editor.client.notebook_document_did_open(
        types.DidOpenNotebookDocumentParams(types.NotebookDocument(uri, "jupyter", 1, cells), items)
    )
    (found,) = await editor.diagnostics("cell:2")
    assert editor.selected("cell:2", found.range) == "embed(right)"
    assert found.related_information[0].location.uri == "cell:0"
    removal = types.NotebookDocumentCellChangeStructure(types.NotebookCellArrayChange(1, 1))
    start = types.Range(types.Position(0, 0), types.Position(0, 0))
    editor.texts["cell:2"], editor.versions["cell:2"] = "\f\n" + sources[2], 2
    typed = types.NotebookDocumentCellContentChanges(
        types.VersionedTextDocumentIdentifier(2, "cell:2"),
        [types.TextDocumentContentChangePartial(start, "\f\n")],
    )
    change = types.NotebookDocumentCellChanges(removal, text_content=[typed])
    editor.client.notebook_document_did_change(
        types.DidChangeNotebookDocumentParams(
            types.VersionedNotebookDocumentIdentifier(2, uri),
            types.NotebookDocumentChangeEvent(cells=change),
        )
    )
    editor.apply((await editor.action("cell:2", SHARE)).edit)
    assert await editor.diagnostics("cell:2") == []
    assert editor.texts["cell:2"].endswith("b = embed(right, reuse=True)\ngap = a - b")
    assert editor.texts["cell:0"].startswith("%matplotlib inline\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
async def test_positions_are_the_editors(encoding, tmp_path):
    def awkward(text):
        return "\f# \u2028\r\n" + text.replace("b = ", "é = '😀'; b = ").replace("\n", "\r\n")

    editor = await Editor(tmp_path).start("neovim", encoding)
    editor.open("odd.py", awkward(ALONE))
    editor.open("plain.py", ALONE)
    (found,) = await editor.diagnostics("odd.py")
    assert (editor.encoding, editor.selected("odd.py", found.range)) == (encoding, "embed(right)")
    for name in ("odd.py", "plain.py"):
        editor.apply((await editor.action(name, SHARE)).edit)
    assert editor.texts[editor.uri("odd.py")] == awkward(editor.texts[editor.uri("plain.py")])
    await editor.stop()


def test_edits_turn_any_text_into_any_other():
    for seed in range(500):
        dice, editor = random.Random(seed), Editor(None)
        pieces = ["a", "😀", "é", "\n", "\r\n", "\rb", "\f", "\u2028"]
        old, new = ("".join(dice.choices(pieces, k=dice.randrange(9))) for _ in range(2))
        editor.encoding, text = dice.choice(["utf-8", "utf-16"]), old
        for edit in reversed(Lines(old, editor.encoding).edits_to(new)):
            start, end = (editor.offset(old, p) for p in (edit.range.start, edit.range.end))
            text = text[:start] + edit.new_text + text[end:]
        assert text == new


NEOVIM = """
vim.cmd.edit("model.py")
assert(vim.wait(60000, function() return #vim.diagnostic.get(0) == 1 end))
vim.api.nvim_win_set_cursor(0, { vim.diagnostic.get(0)[1].lnum + 1, 0 })
vim.lsp.buf.code_action({ apply = true, filter = function(a) return a.isPreferred end })
assert(vim.wait(60000, function() return vim.bo.modified and #vim.diagnostic.get(0) == 0 end))
vim.cmd("wall")
"""


def test_real_neovim_applies_a_quick_fix_with_the_documented_set_up(tmp_path):
    write(tmp_path, helper=HELPER, model=MODEL)
    expected = api.verify([tmp_path], api.Options(verify=False)).changes
    set_up = (ROOT / "docs" / "editors.md").read_text().split("```lua")[1].partition("```")[0]
    (tmp_path / "session.lua").write_text(set_up + NEOVIM)
    path = os.path.dirname(SERVER[0]) + os.pathsep + os.environ["PATH"]
    command = [ROOT / ".cache/nvim/bin/nvim", "--clean", "--headless", "-l", "session.lua"]
    environ = {**os.environ, "PATH": path, "HOME": str(tmp_path)}
    subprocess.run(command, cwd=tmp_path, env=environ, check=True, timeout=180)
    assert len(expected) == 2
    for file, change in expected.items():
        assert (tmp_path / file).read_bytes() == change.after


async def test_a_file_that_is_open_twice_is_served_under_both_names(editor, tmp_path_factory):
    (link := tmp_path_factory.mktemp("links") / "project").symlink_to(editor.folder)
    linked = (link / "model.py").as_uri()
    editor.open(linked, MODEL)
    editor.open("model.py")
    # Not the related places: the first tab's may have been sent before the second was opened.
    (one,), (other,) = await editor.diagnostics(linked, 1), await editor.diagnostics("model.py", 1)
    assert (one.range, one.message) == (other.range, other.message)
    closing = types.TextDocumentIdentifier(editor.uri("model.py"))
    editor.client.text_document_did_close(types.DidCloseTextDocumentParams(closing))
    editor.type(linked, "\n" + MODEL)
    (found,) = await editor.diagnostics(linked, 1)
    assert found.range.start.line == 6


async def test_a_linked_workspace_is_answered_in_its_own_paths(tmp_path):
    (real := tmp_path / "real").mkdir()
    write(real, helper=HELPER, model=MODEL)
    (link := tmp_path / "link").symlink_to(real)
    editor = await Editor(link).start("neovim")
    editor.open("model.py")
    (found,) = await editor.diagnostics("model.py", 1)
    await editor.stop()
    assert editor.uri("helper.py") in {place.location.uri for place in found.related_information}
