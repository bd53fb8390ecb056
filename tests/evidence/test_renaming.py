"""A verdict rests on structure: other identifiers can turn it into a question, and no more."""

import ast
import builtins

from rewrite import api
from rewrite.source.workspace import Workspace
from tests.support import ALL, each

PROTOCOL = {
    "self",
    "main",
    "call",
    "build",
    "train_step",
    "hybrid_forward",
    "forward",
    "state_size",
    "output_size",
}


def own_names(trees):
    """What the program defines, less what a library or a string may know it by."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    defined = {n.name for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    names = defined | {n.arg for n in nodes if isinstance(n, ast.arg)}
    names |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    members = defined | {
        n.attr for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)
    }
    kept = {n.value for n in nodes if isinstance(n, ast.Constant)} | set(dir(builtins)) | PROTOCOL
    for node in nodes:
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] not in defined:
            kept |= {keyword.arg for keyword in node.keywords}
        elif isinstance(node, ast.Attribute) and not (
            node.attr in members and ast.unparse(node.value) == "self"
        ):
            kept.add(node.attr)
        elif isinstance(node, ast.alias):
            kept |= {*node.name.split("."), node.asname}
    return sorted(
        name for name in names | members if name not in kept and not name.startswith("__")
    )


def disguise(project):
    workspace = Workspace(str(project))
    trees = {path: workspace.file(str(path)).tree for path in project.rglob("*.py")}
    new = {name: f"q{number}" for number, name in enumerate(own_names(trees.values()))}
    for path, tree in trees.items():
        for node in ast.walk(tree):
            for field in ("id", "arg", "attr", "name"):
                if getattr(node, field, None) in new:
                    setattr(node, field, new[getattr(node, field)])
            if isinstance(node, ast.Global | ast.Nonlocal):
                node.names = [new.get(name, name) for name in node.names]
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = ""
        path.write_text(ast.unparse(tree))


def verdicts(project):
    return sorted((f.variables[:1], f.intent or "choice") for f in api.check([project]).findings)


@each([fixture for fixture in ALL if fixture.entry.endswith(".py")])
def test_renaming_identifiers_and_dropping_comments_decides_nothing_new(fixture, tmp_path):
    project = fixture.copy(tmp_path)
    before = verdicts(project)
    disguise(project)
    after = verdicts(project)
    if not before:  # only its words said that the tying was meant
        after = [verdict for verdict in after if verdict[1] != "choice"]
    assert len(after) == len(before)
    assert all(new in (old, "choice") for (_, old), (_, new) in zip(before, after, strict=True))
