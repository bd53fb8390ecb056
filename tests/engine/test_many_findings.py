"""Many findings are planned together. Each has to come out as it would by itself."""

import re
from pathlib import Path

import pytest

from rewrite import api
from rewrite.engine import planning
from tests.support import write

HEADER = "import mxnet as mx\nimport tensorflow as tf\n"
FAULTS = {
    "a function used twice": """
def embed{0}(x):
    return tf.layers.dense(x, 2, name="embed{0}x")
gap{0} = embed{0}(tf.random_normal([1, 3])) - embed{0}(tf.random_normal([1, 3]))
""",
    "a question": """
def net{0}(x):
    return tf.layers.dense(x, 2, name="net{0}x")
a{0} = net{0}(tf.random_normal([1, 3]))
b{0} = net{0}(tf.random_normal([1, 3]))
""",
    "a name in a loop": """
h{0} = tf.ones([1, 3])
for layer in range(3):
    h{0} = tf.layers.dense(h{0}, 3, name="stack{0}x")
""",
    "a tied cell": """
with tf.variable_scope("rnn{0}x"):
    cell{0} = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.LSTMCell(4)] * 2)
    out{0} = tf.nn.dynamic_rnn(cell{0}, tf.ones([1, 3, 4]), dtype=tf.float32)
""",
    "a layer made in call": """
class Block{0}(tf.keras.Model):
    def call(self, x):
        return tf.keras.layers.Dense(3)(x)
block{0} = Block{0}()
block{0}.compile("sgd", "mse")
block{0}.fit(tf.ones([1, 3]), tf.ones([1, 3]))
""",
    "a variable made in a tf.function": """
@tf.function
def step{0}(x):
    w = tf.Variable(tf.ones([3]))
    return x * w
step{0}(tf.ones([3]))
""",
    "one name in each Keras model": """
x{0} = tf.keras.Input([3])
hidden{0} = tf.keras.layers.Dense(3, name="fc")(x{0})
y{0} = tf.keras.layers.Dense(2, name="fc")(hidden{0})
model{0} = tf.keras.Model(x{0}, y{0})
""",
    "one name in each MXNet symbol": """
x{0} = mx.sym.Variable("data")
hidden{0} = mx.sym.FullyConnected(x{0}, num_hidden=3, name="fc")
y{0} = mx.sym.FullyConnected(hidden{0}, num_hidden=5, name="fc")
""",
}
COUNT = 12


def not_alone(*_, **__):
    pytest.fail("a finding costs an analysis of its own")


def planned(folder, fault):
    write(folder, main=HEADER + "".join(map(FAULTS[fault].format, range(COUNT))))
    return api.plan([folder], api.Options(disk_cache=False)).findings


@pytest.mark.parametrize("fault", FAULTS)
def test_together_they_get_what_each_gets_alone(fault, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(planning, "alone", not_alone)
        together = planned(tmp_path, fault)
    monkeypatch.setattr(planning, "_FEW", COUNT)
    assert len(together) == COUNT
    assert all(finding.repairs for finding in together)
    assert together == planned(tmp_path, fault)


def test_no_two_repairs_take_the_next_number_of_a_series(tmp_path, monkeypatch):
    layer = 'net = mx.sym.FullyConnected(net, num_hidden={}, name="fc{}")\n'
    layers = [layer.format(size, number) for number in range(COUNT) for size in (4, 8)]
    write(tmp_path, main=HEADER + 'net = mx.sym.Variable("data")\n' + "".join(layers))
    monkeypatch.setattr(planning, "alone", not_alone)
    findings = api.plan([tmp_path], api.Options(disk_cache=False)).findings
    names = [re.search(r'(?m)^\+net.*"(\w+)"', one.repairs[0].diff)[1] for one in findings]
    assert len(set(names)) == COUNT


def test_a_hoisted_layer_adds_only_its_own_weights(tmp_path):
    for finding in planned(tmp_path, "a layer made in call"):
        added = finding.repairs[0].effect.added
        assert [variable.name for variable in added] == ["dense/kernel", "dense/bias"]


@pytest.mark.parametrize("fault", ["one name in each Keras model", "one name in each MXNet symbol"])
def test_sharing_does_not_tie_one_model_to_another(fault, tmp_path):
    text = FAULTS[fault].replace("(2,", "(3,").replace("=5", "=3")
    text = re.sub(r"(?m)^y.*", r"\g<0>  # reusefix: share", text)
    write(tmp_path, main=HEADER + text.format(0) + text.format(1))
    api.fix([tmp_path], api.Options(verify=False))
    first, second = (tmp_path / "main.py").read_text().split("x1 = ")
    making = "Dense(" if "Keras" in fault else '_weight")'
    assert first.count(making) == second.count(making) == 1, first + second


@pytest.mark.parametrize("classes", [1, 6])
def test_layers_that_are_written_alike_stay_as_many(classes, tmp_path):
    block = FAULTS["a layer made in call"].replace(
        "        return tf.keras.layers.Dense(3)(x)\n",
        "        x = tf.keras.layers.Dense(3)(x)\n" * (COUNT // classes) + "        return x\n",
    )
    write(tmp_path, main=HEADER + "".join(map(block.format, range(classes))))
    report = api.fix([tmp_path], api.Options(verify=False))
    assert [finding.repaired for finding in report.findings] == [True] * COUNT
    assert (tmp_path / "main.py").read_text().count("Dense(3)") == COUNT


def test_a_cell_that_is_untied_does_not_blur_the_effects_of_other_repairs(tmp_path, monkeypatch):
    stacks = map(FAULTS["a name in a loop"].format, range(COUNT))
    write(tmp_path, main=HEADER + FAULTS["a tied cell"].format(0) + "".join(stacks))
    together = api.plan([tmp_path], api.Options(disk_cache=False)).findings
    monkeypatch.setattr(planning, "_FEW", COUNT + 1)
    assert together == api.plan([tmp_path], api.Options(disk_cache=False)).findings


def test_a_layer_of_another_width_is_no_copy_of_the_first(tmp_path):
    layers = 'h = tf.layers.dense(x, 5, name="fc")\ny = tf.layers.dense(h, 6, name="fc")\n'
    write(tmp_path, main=HEADER + "x = tf.ones([1, 3])\n" + layers)
    (finding,) = api.plan([tmp_path]).findings
    assert [variable.sources for variable in finding.repairs[0].effect.added] == [(), ()]


DENSE = "tf.keras.layers.Dense"
FIT = 'net.compile("sgd", "mse")\nnet.fit(tf.ones([1, 3]), tf.ones([1, 3]))\n'
RIVALS = {
    "two functions": {
        "main": "".join(
            f"def {name}(x):\n    return {DENSE}(3)(x)\ntf.function({name})(tf.ones([1, 3]))\n"
            for name in ("encode", "decode")
        )
    },
    "build and a last __init__": {
        "main": f"""class Net(tf.keras.Model):
    def call(self, x):
        h = {DENSE}(x.shape[-1])(x)
        return {DENSE}(3)(h)
    def __init__(self):
        super().__init__()
net = Net()
{FIT}"""
    },
    "two bases of a class in another file": {
        "parts": "".join(
            f"class {name.title()}(tf.keras.Model):\n    def {name}(self, x):\n"
            f"        return {DENSE}(3)(x)\n"
            for name in ("encode", "decode")
        ),
        "main": f"""from parts import Decode, Encode
class Net(Encode, Decode):
    def call(self, x):
        return self.decode(self.encode(x))
net = Net()
{FIT}""",
    },
}


@pytest.mark.parametrize("rivals", RIVALS)
def test_two_layers_that_meet_in_one_namespace_get_two_names(rivals, tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "_FEW", 1)
    write(tmp_path, **{name: HEADER + text for name, text in RIVALS[rivals].items()})
    api.fix([tmp_path], api.Options(verify=False))
    text = "".join(path.read_text() for path in tmp_path.glob("*.py"))
    assert len(set(re.findall(rf"(\S+) = {DENSE}\([^()]*\)\n", text))) == 2, text


@pytest.mark.parametrize("rivals", RIVALS)
def test_previews_do_not_propose_one_name_for_two_layers(rivals, tmp_path):
    write(tmp_path, **{name: HEADER + text for name, text in RIVALS[rivals].items()})
    patches = "".join(finding.repairs[0].diff for finding in api.plan([tmp_path]).findings)
    assert len(set(re.findall(rf"(?m)^\+ *(\S+) = {DENSE}\([^()]*\)$", patches))) == 2, patches


def test_many_layers_of_one_class_need_one_analysis(tmp_path, monkeypatch):
    layers = f"        x = {DENSE}(3)(x)\n" * COUNT
    net = "class Net(tf.keras.Model):\n    def __init__(self):\n        super().__init__()\n"
    net += f"    def call(self, x):\n{layers}        return x\n"
    write(tmp_path, main=f"{HEADER}{net}net = Net()\n{FIT}")
    monkeypatch.setattr(planning, "alone", not_alone)
    api.fix([tmp_path], api.Options(verify=False))
    assert len(set(re.findall(r"self\.dense\w*", (tmp_path / "main.py").read_text()))) == COUNT


def test_one_optimizer_for_many_models_needs_one_analysis(tmp_path, monkeypatch):
    step = """
net{0} = tf.keras.layers.Dense(2)
with tf.GradientTape() as tape:
    loss = net{0}(tf.ones([4, 3]))
adam.apply_gradients(zip(tape.gradient(loss, net{0}.trainable_weights), net{0}.trainable_weights))
"""
    steps = "".join(map(step.format, range(COUNT)))
    write(tmp_path, main=f"{HEADER}adam = tf.keras.optimizers.Adam()\n{steps}")
    monkeypatch.setattr(planning, "alone", not_alone)
    api.fix([tmp_path], api.Options(verify=False))
    assert len(set(re.findall(r"(\w+)\.apply_", (tmp_path / "main.py").read_text()))) == COUNT


def test_each_repair_gives_the_file_with_its_own_edits_alone(tmp_path):
    findings = planned(tmp_path, "one name in each MXNet symbol")
    changes = [dict(finding.repairs[0].changes) for finding in findings]
    (path,) = {path for change in changes for path in change}
    assert {change[path].before for change in changes} == {Path(path).read_bytes()}
    assert len({change[path].after for change in changes}) == COUNT
    assert {change[path].after.count(b'name="fc"') for change in changes} == {2 * COUNT - 1}


def test_a_base_that_is_called_like_the_librarys_keeps_its_layer(tmp_path):
    main = f"""class Model(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = {DENSE}(3)
    def encode(self, x):
        return self.dense(x)
class Net(Model):
    def call(self, x):
        return {DENSE}(3)(self.encode(x))
net = Net()
{FIT}"""
    write(tmp_path, main=HEADER + main)
    api.fix([tmp_path], api.Options(verify=False))
    assert "self.dense_2 = " in (tmp_path / "main.py").read_text()


def test_an_unrelated_class_does_not_use_up_a_name(tmp_path):
    write(tmp_path, main=HEADER + "".join(map(FAULTS["a layer made in call"].format, range(2))))
    api.fix([tmp_path], api.Options(verify=False))
    assert (tmp_path / "main.py").read_text().count("self.dense = ") == 2


def test_layers_on_one_line_or_hoisted_to_one_place_each_add_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "_FEW", 1)
    main = f"""class Net(tf.keras.Model):
    def __init__(self):
        super().__init__()
    def call(self, x):
        x = tf.keras.layers.PReLU()(x)
        return {DENSE}(3)(tf.keras.layers.LayerNormalization()(x))
net = Net()
{FIT}"""
    write(tmp_path, main=HEADER + main)
    effects = (finding.repairs[0].effect for finding in api.plan([tmp_path]).findings)
    assert sorted([variable.name for variable in effect.added] for effect in effects) == [
        ["dense/kernel", "dense/bias"],
        ["layer_normalization/gamma", "layer_normalization/beta"],
        ["p_re_lu/alpha"],
    ]


STACK = """
def net{0}(x):
    return tf.layers.dense(tf.layers.dense(x, 5, name="fc{0}x"), 6, name="fc{0}x")
"""
EACH = range(COUNT)
PROJECTS = {
    "one script imports them all": {
        **{f"part{n}": FAULTS["a name in a loop"].format(n) for n in EACH},
        "main": "".join(f"import part{n}\n" for n in EACH),
    },
    "a library has a function for each script": {
        "library": "".join(map(STACK.format, EACH)),
        **{f"run{n}": f"import library\nlibrary.net{n}(tf.ones([1, 3]))\n" for n in EACH},
    },
    "each script uses one function twice": {
        "library": 'def embed(x):\n    return tf.layers.dense(x, 2, name="embed")\n',
        **{
            f"run{n}": "from library import embed\n"
            "gap = embed(tf.random_normal([1, 3])) - embed(tf.random_normal([1, 3]))\n"
            for n in EACH
        },
    },
}
IN_TURN = {
    "leaks": """
with tf.variable_scope("towers{0}x"):
    loss{0} = 0
    for tower in range(2):
        loss{0} += tf.reduce_sum(tf.get_variable("w", [3]) * tf.random_normal([3]))
        tf.get_variable_scope().reuse_variables()
    step{0} = tf.train.AdamOptimizer().minimize(loss{0})
""",
    "rebuilt models": """
for fold in range(3):
    y{0} = tf.layers.dense(tf.placeholder(tf.float32, [None, 4]), 1, name="out{0}x")
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
""",
}
PROJECTS |= {name: {"main": "".join(map(text.format, EACH))} for name, text in IN_TURN.items()}


@pytest.mark.parametrize("project", PROJECTS)
def test_a_projects_repairs_are_checked_together_and_come_out_the_same(
    project, tmp_path, monkeypatch
):
    write(tmp_path, **{name: HEADER + text for name, text in PROJECTS[project].items()})
    options = api.Options(verify=False, disk_cache=False)

    def outcome():
        return api.plan([tmp_path], options).findings, api.verify([tmp_path], options).changes

    with monkeypatch.context() as patch:
        patch.setattr(planning, "alone", not_alone)
        findings, changes = outcome()
    monkeypatch.setattr(planning, "_FEW", COUNT)
    assert len(findings) == COUNT
    assert changes
    assert (findings, changes) == outcome()


@pytest.mark.parametrize("others", [0, COUNT])
def test_a_script_that_restores_is_heard_though_it_has_a_fault_of_its_own(tmp_path, others):
    layer = 'def {}(x):\n    return tf.layers.dense(x, 2, name="fc")\n'
    files = {
        "model": layer.format("encode") + layer.format("decode"),
        "train": "from model import decode, encode\n"
        "tf.train.AdamOptimizer().minimize(decode(encode(tf.ones([1, 2]))))\n",
        "use": STACK.format("") + "from model import decode\nnet(decode(tf.ones([1, 2])))\n"
        "tf.train.Saver().restore(tf.Session(), 'saved')\n",
        **{f"toy{n}": STACK.format(n) + f"net{n}(tf.ones([1, 3]))\n" for n in range(others)},
    }
    write(tmp_path, **{name: HEADER + text for name, text in files.items()})
    assert all(f.repaired for f in api.fix([tmp_path], api.Options(verify=False)).findings)
    names = {Path(m.entry).stem: [v.name for v in m.variables] for m in api.variables([tmp_path])}
    assert names["use"][:2] == names["train"][2:4] != names["train"][:2]


def test_one_script_among_many_keeps_the_copies_that_it_marks_as_separate(tmp_path):
    files = PROJECTS["each script uses one function twice"] | {
        "other": "from library import embed\n"
        "a = embed(tf.ones([1, 3]))\nb = embed(tf.ones([1, 3]))  # reusefix: separate\n"
    }
    write(tmp_path, **{name: HEADER + text for name, text in files.items()})
    api.fix([tmp_path], api.Options(verify=False))
    assert not api.check([tmp_path]).findings
    counts = {Path(m.entry).name: len(m.variables) for m in api.variables([tmp_path])}
    assert (counts["run0.py"], counts["other.py"]) == (2, 4)


@pytest.mark.parametrize("run", [api.verify, api.fix])
@pytest.mark.parametrize("order", [1, -1])
def test_a_reason_cites_the_lines_that_the_user_has(run, order, tmp_path):
    repairable = """
def encode(x):
    for step in range(3):
        x = tf.nn.tanh(tf.matmul(x, tf.get_variable("recurrent", [4, 4])))  # reusefix: share
    return x
"""
    declined = """
def decode(x):
    session = tf.Session()  # cited
    for trial in range(2):
        tf.get_variable("out", [4])  # reusefix: rebuild
        session.run(tf.global_variables_initializer())
"""
    head = "import tensorflow as tf\nx = tf.zeros([1, 4])\n"
    calls = "".join(["encode(x)\n", "decode(x)\n"][::order])
    write(tmp_path, main=head + repairable + declined + calls)
    report = run([tmp_path], api.Options(verify=False))
    (left,) = (finding for finding in report.findings if not finding.repaired)
    (change,) = report.changes.values()
    assert change.after.count(b"\n") > change.before.count(b"\n")
    lines = (tmp_path / "main.py").read_text().splitlines()
    (cited,) = (number for number, line in enumerate(lines, 1) if "# cited" in line)
    assert f"line {cited} " in left.declined
