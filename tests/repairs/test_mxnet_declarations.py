"""One `mx.sym.Variable` name twice is not always a wish to share."""

import pytest

from rewrite import api
from tests.support import MX, assert_marked, assert_repairs, write

pytestmark = pytest.mark.usefixtures("warm")

HEAD = "import mxnet as mx\nx = mx.sym.Variable('data')\n"
FILTERS = """
outs = []
for k in (3, 4):  # RF101 {}
    w = mx.sym.Variable("conv_weight")
    outs.append(mx.sym.Convolution(x, w, kernel={}, num_filter=8, no_bias=True, name="conv%d" % k))
net = mx.sym.Group(outs)
"""
HEADS = """
w = mx.sym.Variable("cls_weight")
b = mx.sym.Variable("cls_bias", init=mx.init.Constant(-4.6))
{}
outs = []
for level in (x, x * 2):
    outs.append(mx.sym.FullyConnected(level, weight=w, num_hidden=4, name="cls"))
mx.sym.Group(outs).simple_bind(mx.cpu(), data=(2, 4))
"""


@pytest.mark.parametrize(("kernel", "intent"), [("(k, 16)", "separate"), ("(3, 16)", "share")])
def test_a_declared_weight_has_the_shape_that_its_operator_asks_for(tmp_path, kernel, intent):
    assert_marked(tmp_path, main=HEAD + FILTERS.format(intent, kernel))


def test_a_build_knows_those_shapes_too(tmp_path):
    program = HEAD + FILTERS.format("", "(eval('k'), 16)")
    assert "'conv_%d_weight' % i" in assert_repairs(tmp_path, MX, main=program)


LEVELS = """
def conv(x, name, filters):
    w = mx.sym.Variable(name + "_weight")
    return mx.sym.Convolution(x, w, kernel=(1, 1), num_filter=filters, no_bias=True, name=name)
fine, coarse = mx.sym.relu(conv(x, "c3", 8)), {}
a = conv(fine, "context", 4)
b = conv(coarse, "context", 4)  # RF101 {}
net = mx.sym.Group([a, b])
"""


@pytest.mark.parametrize(
    ("coarse", "intent"),
    [
        ("conv(x, 'c4', 8)", "choice"),
        ("mx.sym.BatchNorm(data=conv(x, 'c4', 16))", "separate"),
        ("mx.sym.slice_axis(conv(x, 'c4', 16), axis=1, begin=0, end=8)", "choice"),
    ],
)
def test_it_takes_as_many_channels_as_the_layer_before_gives(tmp_path, coarse, intent):
    assert_marked(tmp_path, main=HEAD + LEVELS.format(coarse, intent))


def test_a_build_counts_those_channels_too(tmp_path):
    program = HEAD + LEVELS.format("conv(x, 'c4', len(str(mx.cpu())))", "")
    assert assert_repairs(tmp_path, MX, main=program).count('"context"') == 1


def test_an_embedding_may_be_tied_to_the_output_layer(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
h = mx.sym.Embedding(x, mx.sym.var("tied_weight"), input_dim=50, output_dim=8)
net = mx.sym.FullyConnected(h, mx.sym.var("tied_weight"), num_hidden=50)  # RF101 share
""")  # fmt: skip


@pytest.mark.parametrize("bias", ["", "no_bias=True"])
def test_a_weight_that_may_be_pasted_into_the_next_layer_is_asked_about(tmp_path, bias):
    assert_marked(tmp_path, main=HEAD + f"""
h = mx.sym.FullyConnected(x, mx.sym.var("a_weight"), num_hidden=8, name="a", {bias})
h = mx.sym.FullyConnected(h, mx.sym.var("a_weight"), num_hidden=8, name="b", {bias})  # RF101 choice
""")  # fmt: skip


@pytest.mark.parametrize(
    "feeding",
    [
        "net.simple_bind(mx.cpu(), data=(2, 4), init_c=(2, 4), init_h=(2, 4))",
        "mx.mod.Module(net, data_names=['data', 'init_c', 'init_h'], label_names=None)",
    ],
)
def test_an_input_gets_the_name_that_it_is_fed_by(tmp_path, feeding):
    text = assert_repairs(tmp_path, MX, main=HEAD + f"""
c, h = mx.sym.Variable("init_c"), mx.sym.Variable("init_c")
net = mx.sym.FullyConnected(x + h, num_hidden=4, name="h2h") * c
{feeding}
""")  # fmt: skip
    assert 'c, h = mx.sym.Variable("init_c"), mx.sym.Variable("init_h")' in text


def test_the_declared_bias_is_passed_with_its_initialiser(tmp_path):
    text = assert_repairs(tmp_path, MX, main=HEAD + HEADS.format(""))
    assert "bias=b)" in text and text.count('"cls_bias"') == 1


def test_it_is_not_replaced_where_its_name_has_been_given_away(tmp_path):
    write(tmp_path, main=HEAD + HEADS.format("b = 3"))
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert "pass the `cls_bias` of line 5 to the layers" in finding.declined


@pytest.mark.parametrize(
    "program",
    [
        """
w = mx.sym.var("fc_weight")
def tower(name):
    return mx.sym.FullyConnected(mx.sym.var("picture"), w, num_hidden=8, name=name)
net = tower("left") - tower("right")  # RF101 choice""",
        """
def head(classes, name):
    scores = mx.sym.FullyConnected(x * 1, num_hidden=classes, name=name + "_fc")
    return mx.sym.SoftmaxOutput(scores, mx.sym.var("label"), name=name)
net = mx.sym.Group([head(2, "gender"), head(100, "age")])  # RF101 choice""",
        """
def cell(x, h):
    return mx.sym.FullyConnected(mx.sym.concat(x, h), num_hidden=8, name="rnn")
net = cell(mx.sym.var("second"), cell(x, mx.sym.var("start")))  # RF101 choice""",
    ],
    ids=["the input of twin towers", "the label of two heads", "steps that are written out"],
)
def test_what_may_be_meant_either_way_is_asked_about(tmp_path, program):
    assert_marked(tmp_path, main=HEAD + program)


@pytest.mark.parametrize(
    "second",
    [
        "y = conv(w, kernel=3, num_filter=8)",
        "y = conv(w, kernel=read_kernel(), num_filter=8)",
        "y = conv(w, kernel=(3,), num_filter=4) if unknown() else conv(w, kernel=3, num_filter=8)",
    ],
)
def test_a_shape_that_is_not_surely_another_decides_nothing(tmp_path, second):
    assert_marked(tmp_path, main=HEAD + f"""
def conv(weight, **settings):
    return mx.sym.Convolution(x * 1, weight, no_bias=True, **settings)
first = conv(mx.sym.var("shared_weight"), kernel=(3,), num_filter=8)
w = mx.sym.var("shared_weight")  # RF101 share
{second}
net = first - y
""")  # fmt: skip


def test_a_declaration_that_may_not_have_run_is_not_passed(tmp_path):
    program = HEADS.format("").replace("\nb = ", "\nif len('finetune') > 1:\n    b = ")
    write(tmp_path, main=HEAD + program)
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert "pass the `cls_bias`" in finding.declined


def test_the_label_of_another_module_is_no_evidence(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
mx.mod.Module(mx.sym.load("teacher.json"), label_names=["prob_label"])
def loss(scores):
    return mx.sym.SoftmaxOutput(scores, mx.sym.var("softmax_label"))
net = mx.sym.Group([loss(x * 2), loss(x * 3)])  # RF101 share
""")  # fmt: skip


def test_a_prefix_that_ends_in_an_underscore_gets_no_second(tmp_path):
    write(tmp_path, main=HEAD + """
def stack(x, prefix):
    for i in range(1):
        x = mx.sym.FullyConnected(x, num_hidden=4, name="l%d" % i)
    return x
net = stack(stack(x, "enc_"), "dec_")
""")  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    assert 'name=prefix + "l%d" % i' in (tmp_path / "main.py").read_text()


def test_a_list_that_each_pass_fills_keeps_its_length(tmp_path, warm):
    program = """
        import mxnet as mx
        weights, states = [], []
        for layer in range(2):  # reusefix: share
            weights.append(dict(weight=mx.sym.Variable("w")))
            states.append(mx.sym.Variable("h%d" % layer))
        nets = [mx.sym.FullyConnected(states[n], num_hidden=3, **weights[n]) for n in range(2)]
        net = mx.sym.Group(nets)
    """
    assert "    weights.append(dict(weight=w" in assert_repairs(tmp_path, MX, main=program)
