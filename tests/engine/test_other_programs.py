"""A repair answers for the whole project: each other script runs afterwards as it did before."""

import subprocess
import sys

import pytest

from rewrite import api
from tests.support import MX, TF1, observe, reusefix, write

TF = "import tensorflow as tf\nx, y = (tf.placeholder(tf.float32, [None, 4]) for _ in range(2))\n"
EMBED = """
def embed(x):
    with tf.variable_scope("embed"):
        return tf.layers.dense(x, 4, name="fc")
"""
STACK = """
def stack(x, num_layers):
    for layer in range(num_layers):
        x = tf.layers.dense(x, 4, name="hidden")
    return x
"""
CLASSIFIER = """
import keras
class Net(keras.Model):
    def __init__(self, classes=2):
        super().__init__()
        self.classes = classes
    def call(self, x):
        if self.classes is None:
            return x
        return keras.layers.Dense(self.classes + 1)(x)
x = keras.ops.ones((1, 4))
"""
# By what could break: the module at fault, the script that is repaired, and another that works.
REPAIRED = {
    "an override": (TF + EMBED + """
class Matcher:
    def encode(self, x):
        return embed(x)
    def distance(self):
        return self.encode(x) - self.encode(y)
class Plain(Matcher):
    def encode(self, x):
        return x
""", "Matcher().distance()", "Plain().distance()"),
    "a registry": (TF + EMBED + """
def distance(kind):
    encode = {"dense": embed, "none": lambda x: x}[kind]
    a = encode(x)
    return a - encode(y)
""", "distance('dense')", "distance('none')"),
    "a first use under a condition": (TF + EMBED + """
def model(trains):
    if trains:
        tf.train.AdamOptimizer().minimize(embed(x))
    return embed(y)
""", "model(True)", "model(False)"),
    "an arg_scope": (TF + """
slim = tf.contrib.slim
def tower(x):
    return slim.fully_connected(x, 4, scope="fc")
""", "tower(x) - tower(y)", """
tower(x)
with slim.arg_scope([slim.fully_connected], reuse=True):
    tower(y)
"""),
    "a helper that is stacked elsewhere": (TF + """
def scaled(x):
    return x * tf.Variable(tf.ones([4]), name="gain")
""", """
with tf.variable_scope("twin") as scope:
    a = scaled(x)
    scope.reuse_variables()
    a - scaled(y)
""", "scaled(scaled(x))"),
    "a lookup by name": (
        TF + STACK,
        "stack(x, 3)",
        "stack(x, 1)\ntf.get_default_graph().get_tensor_by_name('hidden/kernel:0')",
    ),
    "a caller's graph": ("import tensorflow as tf" + EMBED + """
def trial():
    given = tf.placeholder(tf.float32, [1, 4])
    out = embed(given)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return session.run(out, {given: [[0] * 4]})
""", "for rate in (1, 2):\n    trial()", """
with tf.Graph().as_default():
    trial()
    print(len(tf.trainable_variables()))
"""),
    "a cell that is handed back": (TF + """
def model(layers):
    cell = tf.nn.rnn_cell.GRUCell(4)
    tf.nn.dynamic_rnn(tf.nn.rnn_cell.MultiRNNCell([cell] * layers), x[:, None], dtype=tf.float32)
    return cell
""", "model(2)", "print(len(model(1).weights))"),
    "a condition around a layer": (CLASSIFIER, "Net()(x)", "print(Net(None)(x).shape)"),
    "a later write": (CLASSIFIER, "Net()(x)", "net = Net()\nnet.classes = 6\nprint(net(x).shape)"),
    "a write by setattr": (CLASSIFIER, "Net()(x)", """
net = Net()
setattr(net, "classes", 6)
print(net(x).shape)
"""),
    "a subclass's attribute": (CLASSIFIER, "Net()(x)", """
class Adapted(Net):
    def __init__(self):
        super().__init__()
        self.dense = keras.layers.Dense(7)
print(Adapted()(x).shape)
"""),
}  # fmt: skip


def project(folder, module, main, other):
    write(
        folder, net=module, main=f"from net import *\n{main}", other=f"from net import *\n{other}"
    )


@pytest.mark.parametrize("name", REPAIRED)
def test_the_other_script_runs_as_before(name, tmp_path, warm):
    project(tmp_path, *REPAIRED[name])
    python = sys.executable if "keras" in REPAIRED[name][0] else TF1
    before = observe(python, tmp_path, "other.py")
    report = api.fix([tmp_path], api.Options(python=python, run=[str(tmp_path / "main.py")]))
    assert [finding.repaired for finding in report.findings] == [True], report.findings
    after = observe(python, tmp_path, "other.py")
    assert (before["error"], after["error"], after["stdout"]) == (None, None, before["stdout"])
    assert python != TF1 or after["parameters"] == before["parameters"]
    assert observe(python, tmp_path, "main.py")["error"] is None


REFUSED = {
    "once for each use": (TF + """
def embed(x):
    kernel = tf.get_variable("kernel", [4, 4])
    tf.add_to_collection("losses", tf.nn.l2_loss(kernel))
    return x @ kernel
""", "tf.add_n([embed(x) - embed(y), *tf.get_collection('losses')])", ""),
    "selects variables by `fc`": (TF, """
h = tf.layers.dense(x, 4, name="fc")
tf.layers.dense(h, 2, name="fc")
SAVED = ("fc",)
[v for v in tf.trainable_variables() if v.name.split("/")[0] in SAVED]
""", ""),
    "might mean either copy": (TF + """
def layer(x):
    return tf.layers.dense(x, 4, name="fc")
def decoder(reuse=False):
    h = layer(x)
    return layer(h)
""", "decoder()", """
decoder()
with tf.variable_scope("", reuse=True):
    layer(layer(y))
"""),
    "by their position": (CLASSIFIER, "Net()(x)", "*trunk, head = Net().layers"),
}  # fmt: skip


@pytest.mark.parametrize("reason", REFUSED)
def test_what_stands_in_the_way_is_named(reason, tmp_path):
    project(tmp_path, *REFUSED[reason])
    report = api.verify([tmp_path], api.Options(verify=False))
    assert not report.changes
    assert any(reason in (finding.declined or "") for finding in report.findings), report


def test_a_name_that_is_also_a_key_stays(tmp_path, warm):
    write(tmp_path, main="""
        import tensorflow as tf
        def embed(features, key, width):
            return tf.gather(tf.get_variable(key, [9, width]), features.get(key, 0))
        embed({"city": 3}, "city", 1)
        embed({"city": 3}, "city", 8)
    """)  # fmt: skip
    assert api.fix([tmp_path], api.Options(verify=False)).changes
    assert (tmp_path / "main.py").read_text().count('{"city": 3}, "city", ') == 2


@pytest.mark.parametrize(("spare", "is_renamed"), [("Norm(name='bn1')", True), ("None", False)])
def test_a_name_that_is_looked_up_passes_only_to_its_rightful_layer(spare, is_renamed, tmp_path):
    write(tmp_path, main=f"""
        import tensorflow as tf
        class Norm:
            def __init__(self, name):
                self.name = name
            def __call__(self, x):
                with tf.variable_scope(self.name):
                    return x * tf.get_variable("gain", [4])
        bn1 = {spare}
        bn2 = Norm(name='bn2')
        h = bn2(tf.placeholder(tf.float32, [None, 4]))
        h = bn2(tf.nn.relu(h))
        RESTORED = ["bn2/gain"]
    """)  # fmt: skip
    assert api.fix([tmp_path], api.Options(verify=False)).changes
    assert ("h = bn1(tf.placeholder" in (tmp_path / "main.py").read_text()) == is_renamed


def test_an_mxnet_initialiser_keeps_what_it_matches(tmp_path, warm):
    write(tmp_path, main="""
        import mxnet as mx
        net = mx.sym.Variable("data")
        for layer in range(2):
            net = mx.sym.FullyConnected(net, num_hidden=4, name="out")
        init = mx.init.Mixed(["out_weight", ".*"], [mx.init.Zero(), mx.init.Xavier()])
    """)  # fmt: skip
    report = api.verify([tmp_path], api.Options(python=MX, run=[str(tmp_path / "main.py")]))
    assert not report.changes
    assert "selects variables by `out_weight`" in report.findings[0].repairs[0].verdict.reason


def test_the_module_on_sys_path_is_repaired_and_not_its_namesake(tmp_path):
    (tmp_path / "v2").mkdir()
    write(tmp_path / "v2", net=TF + STACK)
    main = """
        import os, sys
        sys.path.insert(0, os.path.join(os.path.dirname(__file__), "v2"))
        import net
        net.stack(net.x, 2)
    """
    write(tmp_path, net=TF + STACK, main=main)
    report = api.verify([tmp_path / "main.py"], api.Options(verify=False))
    assert {finding.location.path for finding in report.findings} == {str(tmp_path / "v2/net.py")}


def test_an_excluded_file_is_never_edited(tmp_path):
    project(tmp_path, TF + EMBED, "a = embed(x)\na - embed(y)", "")
    (tmp_path / "reusefix.toml").write_text('exclude = ["net.py"]')
    report = api.verify([tmp_path / "main.py"], api.Options(verify=False))
    assert list(report.changes) == [str(tmp_path / "main.py")]


@pytest.mark.parametrize(
    ("ignored", "start", "asked"),
    [("code/*", ".", "code"), ("net.py", ".", "."), ("", "code", ".")],
    ids=["an ignored folder", "an ignored module", "from a subfolder"],
)
def test_no_false_all_clear(ignored, start, asked, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / ".gitignore").write_text(ignored)
    (tmp_path / "code").mkdir()
    write(tmp_path, net=TF + STACK)
    write(tmp_path / "code", main="from net import *\nstack(x, 2)")
    assert reusefix(tmp_path / start, "check", asked).returncode == 1


def test_a_reuse_error_that_no_rule_explains_is_a_finding(tmp_path, warm):
    write(tmp_path, main="""
        from mxnet import gluon
        both = gluon.ParameterDict()
        for _ in range(2):
            both.update({"bias": gluon.Parameter("bias")})
    """)  # fmt: skip
    report = api.check([tmp_path], api.Options(python=MX, run=[str(tmp_path / "main.py")]))
    assert [(f.rule.code, f.location.line, f.repairs) for f in report.findings] == [
        ("RF117", 4, ())
    ]


@pytest.mark.parametrize(
    ("call", "is_repaired"), [("globals()[name](x)", False), ("print(name)", True)]
)
def test_a_leak_stays_where_a_function_that_is_called_by_name_needs_it(tmp_path, call, is_repaired):
    write(tmp_path, main=f"""
        import sys
        import tensorflow as tf

        def net(x):
            return tf.layers.dense(x, 2, name="net")

        def saliency(x):
            return tf.gradients(net(x), x)

        x, loss = tf.placeholder(tf.float32, [None, 2]), 0
        for tower in range(2):
            loss += tf.reduce_sum(net(x))
            tf.get_variable_scope().reuse_variables()
        step = tf.train.AdamOptimizer().minimize(loss)
        for name in sys.argv[1:]:
            {call}
    """)  # fmt: skip
    (finding,) = api.verify([tmp_path], api.Options(verify=False)).findings
    assert finding.repaired == is_repaired
    assert is_repaired or "`saliency` may be called by name" in finding.declined


def test_layers_that_some_passes_make_keep_the_first_name_for_each_setting(tmp_path, warm):
    write(tmp_path, net="""
        import mxnet as mx
        def pyramid(from_layers):
            x, heads = mx.sym.Variable("data"), []
            for k, given in enumerate(from_layers):
                if given:
                    x = mx.sym.FullyConnected(x, num_hidden=2, name=given)
                else:
                    x = mx.sym.FullyConnected(x, num_hidden=2, name="extra")
                heads.append(x)
            heads = [mx.sym.FullyConnected(h, num_hidden=1, name=h.name + "_head") for h in heads]
            return mx.sym.Group(heads)
    """)  # fmt: skip
    script = "from net import pyramid\nnet = pyramid({})"
    write(tmp_path, main=script.format(["a", "", ""]), other=script.format(["a", "b", ""]))
    before = observe(MX, tmp_path, "other.py")["parameters"]
    assert all(f.repaired for f in api.fix([tmp_path], api.Options(python=MX)).findings)
    names = [name for name, _ in observe(MX, tmp_path, "main.py")["parameters"]]
    assert {"extra_weight", "extra_1_weight", "extra_1_head_weight"} <= set(names)
    assert observe(MX, tmp_path, "other.py")["parameters"] == before


def test_a_script_beside_a_package_of_its_name_is_followed_to_another_setting(tmp_path):
    for package in (tmp_path, tmp_path / "train", tmp_path / "models"):
        package.mkdir(exist_ok=True)
        (package / "__init__.py").touch()
    write(tmp_path / "models", net=TF + STACK)
    write(tmp_path / "train", loop="""
        from models.net import stack, x
        class Reader:
            def __init__(self):
                self.labels = None
                self.read()
                if not self.labels:
                    raise RuntimeError("no data")
            def read(self):
                stream = open("labels.txt")
                lines = stream.readlines()
                stream.close()
                self.labels = []
                for line in lines:
                    line = line.strip()
                    if line:
                        self.labels.append(line)
                print(len(lines))
                print(len(self.labels))
        def run(network):
            Reader()
            if network == "shallow":
                stack(x, 1)
            elif network == "deep":
                stack(x, 2)
    """)  # fmt: skip
    write(tmp_path, train="""
        import argparse
        from train.loop import run
        if __name__ == "__main__":
            parser = argparse.ArgumentParser()
            parser.add_argument("--network", default="shallow")
            run(parser.parse_args().network)
    """)  # fmt: skip
    (finding,) = api.check([tmp_path / "train.py"]).findings
    assert finding.assumption == "--network deep"


@pytest.mark.parametrize(
    "stages",
    [
        "['fc%d' % n for n in (1, 2)] + ['out']",
        "['fc{}'.format(n) for n in range(3)][1:]",
        "{f'fc{n}' for n in range(3)}",
        "['fc' + str(depth)]",
    ],
)
def test_a_numbered_name_that_is_computed_selects_variables_too(stages, tmp_path):
    program = TF + "h = tf.layers.dense(x, 4, name='fc1')\ntf.layers.dense(h, 2, name='fc1')\n"
    chosen = "[v for v in tf.trainable_variables() if v.name.split('/')[0] in stages]"
    write(tmp_path, main=f"{program}stages = {stages}\n{chosen}")
    (finding,) = api.plan([tmp_path]).findings
    assert "selects variables by `fc1`" in finding.declined


@pytest.mark.parametrize(
    ("lookup", "is_repaired"),
    [
        ("model.get_layer('fc')", False),
        ("LAST = 'fc'\nmodel.get_layer(sys.argv[1] or LAST)", False),
        ("model.get_layer('out')", True),
        ("model.get_layer(sys.argv[1])", True),
    ],
)
def test_a_doubled_layer_that_is_fetched_by_name_is_not_renamed(lookup, is_repaired, tmp_path):
    write(tmp_path, other=f"import sys\nfrom main import model\n{lookup}", main="""
        import keras
        x = keras.Input((4,))
        h = keras.layers.Dense(6, name="fc")(keras.layers.Dense(8, name="fc")(x))
        model = keras.Model(x, keras.layers.Dense(2, name="out")(h))
    """)  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert bool(finding.repairs) == is_repaired
    assert is_repaired or "might mean either layer" in finding.declined


def test_a_script_that_may_not_build_both_copies_loses_nothing_by_sharing(tmp_path):
    write(tmp_path, net=TF + """
def embed(x, reuse=False):
    with tf.variable_scope("embed"):
        return tf.layers.dense(x, 4, name="fc")
def model(settings):
    first = embed(x) if settings["left"] else x
    second = embed(y, reuse=True) if settings["right"] else y
    return first - second
""", train="import net\nnet.model({'left': 1, 'right': 1})", plot="import net, outside\nnet.model(outside.load())")  # fmt: skip  # noqa: E501
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert finding.repaired
