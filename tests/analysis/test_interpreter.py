"""What the interpreter follows, the look-alikes that it must pass, and where it stops."""

import pytest

from rewrite import api
from rewrite.analysis.entry_points import SHALLOW_STEPS
from tests.support import assert_marked, write

HEAD = """\
import argparse, contextlib, functools
import tensorflow as tf
from tensorflow.contrib import legacy_seq2seq, rnn, slim
x = tf.placeholder(tf.float32, [None, 4])
def layer(x, name="layer"):
    return tf.layers.dense(x, 4, name=name)
"""
PROGRAMS = {
    "a lookup whose failure only raises is taken to succeed": """
table = {}
try:
    table["filled out of sight"]
except KeyError:
    raise ValueError
y = layer(x)
layer(y)  # RF101 separate""",
    "a deep copy keeps the functions in it": """
import copy
settings = copy.deepcopy({"layer": functools.partial(layer, name="fc")})
y = settings["layer"](x)
settings["layer"](y)  # RF101 separate""",
    "a metaclass may hand out one instance": """
class Once(type):
    def __call__(cls, *given):
        if not hasattr(cls, "made"):
            cls.made = super().__call__(*given)
        return cls.made
class Sole(metaclass=Once):
    def __init__(self):
        self.y = layer(x)
Sole(), Sole()""",
    "a layer that is built when its lookup fails": """
class Lazy:
    def output(self, name):
        try:
            return self.y
        except AttributeError:
            self.y = layer(x, name)
            return self.y
once = Lazy()
y = once.output("a"), once.output("a")
with tf.variable_scope("a", reuse=True):
    tf.get_variable("kernel")
layer(y[0], "a")  # RF101 separate""",
    "a dictionary that offers its entries by a dot": """
class Parts(dict):
    def __getattr__(self, name):
        return self[name]
    def __setattr__(self, name, value):
        self[name] = value
parts = Parts([("first", layer)])
parts.second = layer
y = parts.first(x)
parts["second"](y)  # RF101 separate""",
    "settings that are handed on as locals()": """
def settings():
    lower, upper = "fc", "fc"
    return locals()
def stack(lower, upper):
    y = layer(x, lower)
    layer(y, upper)  # RF101 separate
stack(**settings())""",
    "an option takes the values that it is compared with": """
parser = argparse.ArgumentParser()
parser.add_argument("--model", default="shallow")
y = layer(x)
if parser.parse_args().model == "deep":
    layer(y)  # RF101 separate""",
    "a value of an option that the program refuses, or makes up for": """
parser = argparse.ArgumentParser()
parser.add_argument("--phase", default="train")
parser.add_argument("--layers", type=int, default=0)
args = parser.parse_args()
if args.phase == "export":
    parser.error("not yet")
vars(args).update({"train": {}, "test": {"layers": 5}}[args.phase])
y = layer(x)
if args.phase == "export" or (args.phase == "test" and args.layers == 0):
    layer(y)""",
    "a stack of cells that is called directly does not count its name": """
def step(reuse):
    stack = rnn.MultiRNNCell([rnn.GRUCell(4, reuse=reuse)])
    return stack(x, stack.zero_state(1, tf.float32))
step(False)
step(True)""",
    "partial": """
f = functools.partial(layer, name="a")
y = f(x)
f(y)  # RF101 separate""",
    "a NumPy type is no hidden builder": """
import numpy
numpy.ones(3).astype(numpy.float32)
with tf.variable_scope("a", reuse=True):
    tf.get_variable("w", [2])  # RF105 share""",
    "table": """
y = {"a": layer}["a"](x)
[layer][0](y)  # RF101 separate""",
    "decorator": """
def scoped(f):
    def wrapper(*args):
        with tf.variable_scope(f.__name__):
            return f(*args)
    return wrapper
@scoped
def one(x): return layer(x)
@scoped
def two(x): return layer(x)
y = two(one(x))
one(y)  # RF101 separate""",
    "inheritance": """
class Base:
    def __call__(self, x): return self.body(x)
class Net(Base):
    def body(self, x): return layer(x, type(self).__name__)
class Other(Net): pass
y = Other()(Net()(x))
Net()(y)  # RF101 separate""",
    "context manager": """
@contextlib.contextmanager
def again(name):
    with tf.variable_scope(name, reuse=True):
        yield
with tf.variable_scope("a"):
    layer(x)
with again("a"):
    layer(x)""",
    "cell class in a variable": """
kind = rnn.GRUCell if unknown() else rnn.LSTMCell
rnn.MultiRNNCell([rnn.DropoutWrapper(kind(3))] * 2)  # RF103 separate""",
    "cell that keeps no weights": """
class Mine(rnn.RNNCell):
    def __call__(self, x, state): return layer(x), state
tf.nn.dynamic_rnn(rnn.MultiRNNCell([Mine()] * 2), x)""",
    "early spellings": """
from tensorflow.python.ops import rnn_cell, variable_scope as vs
y, _ = tf.nn.rnn(rnn_cell.GRUCell(3), [x])
tf.nn.rnn(rnn_cell.GRUCell(3), y)  # RF102 separate
y = tf.nn.bidirectional_rnn(rnn.GRUCell(3), rnn.GRUCell(3), [x])
tf.nn.bidirectional_rnn(rnn.GRUCell(3), rnn.GRUCell(3), y)  # RF102 separate
y, _ = legacy_seq2seq.rnn_decoder([x], x, rnn.GRUCell(3))
legacy_seq2seq.rnn_decoder(y, x, rnn.GRUCell(3))  # RF102 separate
vs.get_variable("v", [1])
vs.get_variable("v", [2])  # RF101 separate""",
    "arg_scope": """
y = slim.conv2d(x, 3, 1, scope="c")
with slim.arg_scope([slim.conv2d], reuse=True):
    slim.conv2d(y, 3, 1, scope="c")
slim.conv2d(y, 5, 1, scope="c")  # RF101 separate""",
    "create or else reuse": """
def get():
    with tf.variable_scope("s") as scope:
        try:
            return tf.get_variable("w", [1])
        except ValueError:
            scope.reuse_variables()
            return tf.get_variable("w")
get(), get()""",
    "unknown conditions may exclude each other": """
if unknown("a"): layer(x)
if unknown("b"): layer(x)""",
    "unknown reuse, name, decorator and block": """
layer(x)
with tf.variable_scope(tf.get_variable_scope(), reuse=unknown()): layer(x)
layer(x, unknown())
with unknown(): layer(x)
@unknown
def f(): layer(x)
f()""",
    "graphs": """
for _ in range(2):
    with tf.Graph().as_default(): layer(x)
layer(x)
tf.reset_default_graph()
layer(x)""",
    "a caller that supplies AUTO_REUSE": """
def twice(x):
    return layer(x, "a") - layer(x + 1, "a")
with tf.variable_scope("s", reuse=tf.AUTO_REUSE):
    twice(x)""",
    "one result computed twice says nothing": """
tf.train.AdamOptimizer().minimize(layer(x))
tf.train.AdamOptimizer().minimize(-layer(x))  # RF101 choice""",
    "a word decides nothing without a structure": """
for i in range(num_layers):  # RF101 choice
    layer(tf.placeholder(tf.float32, [1, 4]))""",
    "a lookup with no shape": """
y = tf.matmul(x, tf.get_variable("w", [4, 4]))
tf.nn.l2_loss(tf.get_variable("w")) + y  # RF101 share""",
    "a tied decoder": """
code = tf.matmul(x, tf.get_variable("w", [4, 2]))
tf.matmul(code, tf.transpose(tf.get_variable("w", [4, 2])))  # RF101 share""",
    "a gradient is no layer": """
slope, = tf.gradients(layer(x), x)
layer(x + slope)  # RF101 share""",
    "a result that is encoded again and compared": """
code = layer(x)
again = layer(layer(code, "decode"))  # RF101 choice
loss = code - again""",
    "a difference that is the prediction": """
cost = tf.placeholder(tf.float32, [None, 4])
profit = layer(x) - layer(cost)  # RF101 choice
loss = tf.square(profit - tf.placeholder(tf.float32, [None, 4]))""",
    "a doubled label": """
import mxnet as mx
a = mx.sym.SoftmaxOutput(mx.sym.var("a"), name="softmax")
b = mx.sym.SoftmaxOutput(mx.sym.var("b"), name="softmax")  # RF101 choice
mx.sym.Group([a, b])""",
    "a library function": """
def tower(images, depth):
    for i in range(depth):  # RF101 separate
        images = layer(images, "block")""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(tmp_path, name):
    assert_marked(tmp_path, main=HEAD + PROGRAMS[name])


def test_star_imports_and_re_exports(tmp_path):
    assert_marked(
        tmp_path,
        ops="from tensorflow.contrib.layers import *\n"
        "def fc(x): return fully_connected(x, 2, scope='a')",
        everything="from ops import fc as dense",
        main="from everything import *\nimport tensorflow\n"
        "y = dense(tensorflow.ones(1))\ndense(y)  # RF101 separate",
    )


@pytest.mark.parametrize(
    "options",
    [
        "parser = argparse.ArgumentParser()\n"
        "parser.add_argument('--num_gpus', type=int, default=1)\nFLAGS = parser.parse_args()",
        "tf.flags.DEFINE_integer('num_gpus', 1, '')\nFLAGS = tf.flags.FLAGS",
    ],
)
def test_a_fault_that_needs_another_option_says_so(tmp_path, options):
    loop = "\nfor i in range(FLAGS.num_gpus):  # RF101 share\n"
    loop += "    with tf.device('/gpu:%d' % i): layer(x)"
    (finding,) = assert_marked(tmp_path, main=HEAD + options + loop).findings
    assert finding.assumption == "--num_gpus 2"


HOSTILE = {
    "recursion": ("def f(x):\n    return f(layer(x, unknown())) + f(x)\nf(x)", None),
    "huge loops": (
        "for i in range(10**12):\n    for j in range(10**12):\n        layer(x, 'l%d_%d' % (i, j))",
        None,
    ),
    "huge values": (
        "s = 'a'\nfor i in range(99):\n    s += s\n[x] * 10**12, 9**9**9, '%999999999d' % 1",
        None,
    ),
    "exponential calls": (
        "def main():\n    def f0(): layer(x, unknown())\n"
        + "".join(f"    def f{n + 1}(): f{n}(); f{n}()\n" for n in range(16))
        + "    f16()\nmain()",
        "steps",
    ),
    "400 branches": (
        "if unknown(): pass\n" + "elif unknown(): layer(x)\n" * 400,
        "unknown conditions",
    ),
    "100 MB": ("#" * 100_000_000, "larger than the limit"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_the_analysis_ends_and_says_where_it_was_cut_short(tmp_path, name):
    program, limit = HOSTILE[name]
    (tmp_path / "main.py").write_text(HEAD + program)
    report = api.check([tmp_path])
    assert report.findings == ()
    assert (
        any(limit in skipped.reason for skipped in report.skipped) if limit else not report.skipped
    )


def test_an_import_cycle(tmp_path):
    write(tmp_path, a="import b\nfrom b import *", b="import a\nfrom a import *")
    assert_marked(tmp_path, main="import a\n" + HEAD + "y = layer(x)\nlayer(y)  # RF101 separate")


def test_functions_that_wrap_each_other(tmp_path):
    program = """
def plain(self): pass
def swap(function):
    global plain
    earlier, plain = plain, function
    return earlier
first = plain
@swap
def second(self): pass
first.__wrapped__ = plain
plain.__wrapped__ = first
class Model:
    method = first
y = layer(x)
layer(y)  # RF101 separate
"""
    assert_marked(tmp_path, main=HEAD + program)


@pytest.mark.parametrize("importer", ["", "import base", "import between", "import train"])
@pytest.mark.parametrize("source", ["base", "between", "base, late"])
@pytest.mark.parametrize(("given", "mark"), [("tf.zeros([1])", ""), ("1", "# RF105 share")])
def test_what_a_module_may_build_unseen_counts_whoever_imported_it_first(
    given, mark, source, importer, tmp_path
):
    lookup = f"with tf.variable_scope('zoo', reuse=True):\n    tf.get_variable('w')  {mark}\n"
    is_late = source.endswith("late")
    assert_marked(
        tmp_path,
        a=importer,
        base=f"import tensorflow as tf, zoo\nfeatures = zoo.build({given})",
        between="import base",
        late=("import tensorflow as tf, base\n" + lookup) * is_late,
        train=f"import tensorflow as tf, {source}\n" + lookup * (not is_late),
    )


FLAG = (
    "import tensorflow as tf\ntf.flags.DEFINE_string('second', {!r}, '')\nFLAGS = tf.flags.FLAGS\n"
)


@pytest.mark.parametrize("importer", ["", "import same, other", "import other, same"])
@pytest.mark.parametrize(
    ("start", "mark"),
    [
        ("import same", "# RF101 separate"),
        ("import between", "# RF101 separate"),
        ("import other", ""),
        ("import other, renaming", "# RF101 separate"),
        ("", ""),
    ],
)
def test_a_script_has_the_flags_of_its_own_imports(start, mark, importer, tmp_path):
    train = f"""
        import tensorflow as tf
        {start}
        tf.get_variable("w", [2])
        tf.get_variable(tf.flags.FLAGS.second, [3])  {mark}
    """
    assert_marked(
        tmp_path,
        a=importer,
        b="import renaming" * bool(importer),
        between="import same",
        other=FLAG.format("v"),
        renaming="import tensorflow as tf\ntf.flags.FLAGS.second = 'w'",
        same=FLAG.format("w"),
        train=train,
    )


CONFIG = """
second = "{0}"
table = {{"second": "{0}"}}
class Holder:
    second = "{0}"
held = Holder()
held.second = "{0}"
def choose(name):
    global second
    second = name
"""
CHANGES = {
    "config.second = {!r}": "config.second",
    "config.choose({!r})": "config.second",
    "config.table.update(second={!r})": "config.table['second']",
    "config.Holder.second = {!r}": "config.Holder.second",
    "config.held.second = {!r}": "config.held.second",
    "import tensorflow as tf\ntf.Graph()\nconfig.second = {!r}": "config.second",
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(("usual", "changed"), ["vw", "wv"])
@pytest.mark.parametrize("start", ["", "import changing", "import between"])
def test_what_a_module_changes_in_another_holds_for_its_importers_alone(
    start, usual, changed, change, tmp_path
):
    collides = (changed if start else usual) == "w"
    train = f"""
        import tensorflow as tf, config
        {start}
        tf.get_variable("w", [2])
        tf.get_variable({CHANGES[change]}, [3])  {"# RF101 separate" * collides}
    """
    assert_marked(
        tmp_path,
        a="import sys, config\nif sys.argv[1]:\n    import changing",
        b=f"import config\n{change.format('other')}\nimport between",
        between="import changing",
        changing=f"import config\n{change.format(changed)}",
        config=CONFIG.format(usual),
        train=train,
    )


def test_functions_are_checked_in_a_script_that_runs_its_main_unguarded(tmp_path):
    program = """
        import tensorflow as tf
        def unused(x):
            x = tf.layers.dense(x, 2, name="a")
            return tf.layers.dense(x, 3, name="a")  # RF101 separate
        def main(_):
            tf.get_variable("w", [2])
            tf.get_variable("w", [3])  # RF101 separate
        tf.app.run()
    """
    assert_marked(tmp_path, a="import train", train=program)


def test_a_library_function_that_meets_a_limit_is_named(tmp_path):
    branches = "".join(f"    elif x[{n}]:\n        pass\n" for n in range(400))
    calls = "    layer(x, 'a')\n    layer(x, 'b')\n"
    write(tmp_path, main=f"{HEAD}def choose(x):\n    if x:\n        pass\n{branches}{calls}")
    (skipped,) = api.check([tmp_path]).skipped
    assert skipped.partly and skipped.reason.startswith("choose: more than 40 unknown conditions")


def test_a_default_that_the_script_overrides_has_its_turn(tmp_path):
    assert_marked(tmp_path, main="""
        import tensorflow as tf
        def net(x, wide=True):
            x = tf.layers.dense(x, 4, name="fc2" if wide else "fc1")
            return tf.layers.dense(x, 2, name="fc2")  # RF101 separate
        net(tf.ones([1, 4]), wide=False)
    """)  # fmt: skip


def test_a_count_that_is_one_by_default_is_tried_as_two(tmp_path):
    report = assert_marked(tmp_path, model="""
        import tensorflow as tf
        class Reader:
            def __init__(self, depth=1, heads=1):
                self.depth, self.heads = depth, heads
            def stack(self):
                cell = tf.nn.rnn_cell.GRUCell(4)
                return tf.nn.rnn_cell.MultiRNNCell([cell] * self.depth)  # RF103 separate
            def sized(self):
                cells = [tf.nn.rnn_cell.GRUCell(size) for size in [4] * self.heads]
                return tf.nn.rnn_cell.MultiRNNCell(cells)
    """)  # fmt: skip
    assert report.findings[0].assumption == "depth=2"


def test_a_branch_that_the_defaults_leave_out_is_tried(tmp_path):
    report = assert_marked(tmp_path, model="""
        import tensorflow as tf
        def block(x, gated=False):
            x = tf.layers.dense(x, 4, name="out")
            if gated:
                x = tf.layers.dense(x, 8, name="out")  # RF101 separate
            return x
        def either(x, wide=False):
            if wide:
                return tf.layers.dense(x, 8, name="out")
            return tf.layers.dense(x, 4, name="out")
        def head(x, classify=True, regress=False):
            if classify:
                y = tf.layers.dense(x, 8, name="out")
            if regress:
                y = tf.layers.dense(x, 1, name="out")
            return y
        def projected(x, twice=False, tie=False):
            x = tf.layers.dense(x, 4, name="out")
            if twice:
                x = tf.layers.dense(x, 4, name="out", reuse=tie)
            return x
        class Scorer:
            def __init__(self, kind="dot"):
                self._kind = kind
            def score(self, x):
                if self._kind == "deep":
                    x = tf.layers.dense(x, 8, name="score")
                return tf.layers.dense(x, 1, name="score")  # RF101 separate
    """)  # fmt: skip
    assert [finding.assumption for finding in report.findings] == ["gated=True", "kind=deep"]


@pytest.mark.parametrize(("first", "mark"), [("None", "  # RF101 separate"), ("tf.AUTO_REUSE", "")])
def test_a_function_counts_on_reuse_only_if_it_is_never_called_without(tmp_path, first, mark):
    padding = "; ".join(["x = tf.tanh(x)"] * SHALLOW_STEPS)
    assert_marked(tmp_path, layers=f"""
        import tensorflow as tf
        def tower(x):
            {padding}
            x = tf.layers.dense(x, 4, name="out")
            return tf.layers.dense(x, 4, name="out"){mark}
        def both(a, b):
            with tf.variable_scope("tower", reuse={first}):
                a = tower(a)
            with tf.variable_scope("tower", reuse=True):
                return a, tower(b)
    """)  # fmt: skip


def test_a_tie_that_only_a_flag_turns_on_is_not_reported(tmp_path):
    assert_marked(tmp_path, model="""
        import tensorflow as tf
        def stack(universal=False):
            cells = [tf.nn.rnn_cell.GRUCell(4), tf.nn.rnn_cell.GRUCell(4)]
            if universal:
                cells = [tf.nn.rnn_cell.GRUCell(4)] * 2
            return tf.nn.rnn_cell.MultiRNNCell(cells)
    """)  # fmt: skip


@pytest.mark.parametrize(
    ("change", "count"),
    [
        ("pass", 1),
        ("names[:] = more", 0),
        ("names[0], names[1] = 'other', 'more'", 0),
        ("for n, name in enumerate(names): names[n] = name + '_b'", 0),
        ("del names[:]; names.extend(more)", 0),
        ("names.clear(); names.extend(more)", 0),
    ],
)
def test_two_loops_over_an_argument_make_the_same_names_unless_it_changes(change, count, tmp_path):
    loop = "    for name in names:\n        x = tf.layers.dense(x, 4, name='fc_' + name)\n"
    head = "import tensorflow as tf\ndef build(x, names, more):\n"
    write(tmp_path, main=f"{head}{loop}    {change}\n{loop}")
    report = api.check([tmp_path])
    assert (len(report.findings), report.skipped) == (count, ())
