"""`graph`, and the text of a pull request."""

import json
import re

from markdown_it import MarkdownIt

from tests.support import MX, TF1, reusefix, write

MODEL = """
import tensorflow as tf

def embed(x, reuse=None):
    with tf.variable_scope("tower", reuse=reuse):
        return tf.layers.dense(x, 2, name="embed")

a = embed(tf.zeros([1, 3]))
b = embed(tf.ones([1, 3]), reuse=True)
for _ in range(2):
    scale = tf.get_variable("scale", [2])
"""
TREE = """\
main.py ({})
├── tower
│   └── embed
│       ├── kernel {}  main.py:5  shared by main.py:7, main.py:8
│       └── bias [2]  main.py:5  shared by main.py:7, main.py:8
├── scale [2]  main.py:10  for main.py:10  COLLIDES
└── scale [2]  main.py:10  for main.py:10  COLLIDES
"""
AWKWARD = 'a`|<img src=x>"]; click X [y](z) *@me*'


def test_the_tree_from_source_and_from_a_build(tmp_path):
    write(tmp_path, main=MODEL)
    assert reusefix(tmp_path, "graph", "main.py").out == TREE.format("from source", "?")
    built = reusefix(tmp_path, "graph", "--run", "main.py", "--python", TF1)
    assert built.out == TREE.format("built", "[3, 2]")
    (model,) = json.loads(reusefix(tmp_path, "graph", "--format", "json").out)["models"]
    assert [len(variable["uses"]) for variable in model["variables"]] == [2, 2, 1, 1]


def test_a_library_is_shown_by_function_and_a_broken_file_is_named(tmp_path):
    write(tmp_path, main=MODEL.partition("a = ")[0], broken="def (")
    done = reusefix(tmp_path, "graph")
    assert done.out.startswith("main.py: embed() (from source)\n└── tower\n")
    assert "broken.py: syntax error" in done.err
    assert reusefix(tmp_path, "graph", "broken.py").returncode == 2


def test_the_report_has_every_part_and_names_stay_text(tmp_path):
    write(
        tmp_path,
        main=f"""
        import mxnet as mx
        def embed(x):  # ``` ends no block
            return mx.sym.FullyConnected(x, num_hidden=2, name={AWKWARD!r})
        net = embed(mx.sym.var("left")) - embed(mx.sym.var("right"))
        net.infer_shape(left=(1, 3), right=(1, 3))
        """,
    )
    assert reusefix(tmp_path, "fix", "--python", MX, "--report", "pr.md").returncode == 0
    text, parser = (tmp_path / "pr.md").read_text(), MarkdownIt("commonmark").enable("table")
    tokens = parser.parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {
        "text",
        "code_inline",
        "strong_open",
        "strong_close",
    }
    cells = [t.children[0].content for n, t in enumerate(tokens) if tokens[n - 1].type == "td_open"]
    assert cells[:4] == [f"{AWKWARD}_weight", "[2, 3]", "2", "1"]
    diff, diagram = (token for token in tokens if token.type == "fence")
    assert (diff.info, diagram.info, "``` ends no block" in diff.content) == (
        "diff",
        "mermaid",
        True,
    )
    arrows = re.findall(r'\["[^"<]*<br>line \d+"\] --> (\w+)', diagram.content)
    assert arrows == ["Before0", "Before1", "After0", "After0"]
    assert "compared by their difference" in text and "**Verified:**" in text


def test_a_report_replaces_no_other_file(tmp_path):
    write(tmp_path, main=MODEL)
    (tmp_path / "README.md").write_text("mine")
    for words in (("--report", "README.md"), ("--report", "out", "--name-map", "./out")):
        assert reusefix(tmp_path, "fix", *words).returncode == 2
    assert (tmp_path / "README.md").read_text() == "mine"


def test_a_large_model_is_folded_and_filtered(tmp_path):
    blocks = 'for n in range(30):\n    tf.layers.dense(a, 2, name="deep/block_%d" % n)\n'
    write(tmp_path, main=MODEL + blocks)
    folded, expanded, shared, scoped = (
        reusefix(tmp_path, "graph", *words).out
        for words in ((), ["--expand"], ["--shared"], ["--scope", "deep/block_7"])
    )
    assert "block_0 … block_29 (30 alike)" in folded and folded.count("COLLIDES") == 2
    assert (folded.count("kernel"), expanded.count("kernel")) == (2, 31)
    assert "embed" in shared and "scale" in shared and "block" not in shared
    assert scoped.count("kernel") == 1 and "block_7" in scoped
