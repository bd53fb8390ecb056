"""Many a project picks its network by an option, and imports or looks up what has that name."""

import pytest

from rewrite import api
from tests.support import MX, assert_marked, write

NETWORK = """
    import tensorflow as tf
    def build(x):
        return tf.layers.dense(x, 2, name="fc")
"""
TOWERS = """
    import argparse, importlib, sys
    import tensorflow as tf
    from importlib import import_module
    parser = argparse.ArgumentParser()
    parser.add_argument("--model", default="small")
    args = parser.parse_args()
    {}
    for gpu in range(2):{}
        with tf.device("/gpu:%d" % gpu):
            model.build(tf.placeholder(tf.float32, [None, 3]))
"""
FOUND = "  # RF101 share"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "nets").mkdir()
    write(tmp_path / "nets", __init__="", small=NETWORK)
    return tmp_path


@pytest.mark.parametrize(
    ("loading", "mark"),
    [
        ("model = importlib.import_module('nets.' + args.model)", FOUND),
        ("model = import_module(f'nets.{args.model}')", FOUND),
        ("model = import_module('.%s' % args.model, package='nets')", FOUND),
        ("sys.path.append('nets'); model = import_module(args.model)", FOUND),
        ("model = __import__('nets.' + args.model).small", FOUND),
        ("model = __import__('nets.' + args.model, fromlist=['build'])", FOUND),
        ("model = import_module('nets.' + input())", ""),
        ("model = import_module('nets.absent')", ""),
        ("model = import_module('')", ""),
    ],
)
def test_the_module_is_followed_if_its_name_is_known(project, loading, mark):
    assert_marked(project, train=TOWERS.format(loading, mark))
    assert len(api.check([project / "train.py"]).findings) == bool(mark)


def test_a_package_loads_its_own_modules(project):
    loader = (
        "import importlib\ndef load(name): return importlib.import_module('.' + name, __name__)"
    )
    write(project / "nets", __init__=loader)
    assert_marked(project, train=TOWERS.format("import nets; model = nets.load(args.model)", FOUND))


def test_the_script_that_loads_a_module_verifies_its_repair(project, warm):
    network = """
        import mxnet as mx
        def unit(x, stride, name):
            x = mx.sym.Convolution(x, kernel=(1, 1), stride=stride, num_filter=2, name=name)
            return mx.sym.Convolution(x, kernel=(1, 1), num_filter=3, name=name)
        def build():
            return unit(mx.sym.Variable("data"), (2, 2), "unit")
    """
    write(project / "nets", small=network)
    script = "import importlib\nname = 'small'\nimportlib.import_module('nets.' + name).build()\n"
    write(project, train=script)
    (finding,) = api.fix([project], api.Options(python=MX)).findings
    assert finding.repaired and "train.py" in finding.repairs[0].verdict.reason


@pytest.mark.parametrize(
    ("lookup", "mark"),
    [
        ("eval(args.model)", FOUND),
        ("eval('nets.' + args.model)", FOUND),
        ("globals()[args.model]", FOUND),
        ("locals().get(args.model)", FOUND),
        ("nets.__dict__[args.model]", FOUND),
        ("vars(nets)[args.model]", FOUND),
        ("getattr(sys.modules[__name__], args.model)", FOUND),
        ("eval(args.model, {'small': None})", ""),
        ("eval('lambda')", ""),
        ("eval(input())", ""),
        ("globals()['other']", ""),
    ],
)
def test_so_is_a_name_that_is_looked_up(project, lookup, mark):
    loading = f"import nets; from nets import small; model = {lookup}"
    write(project / "nets", __init__="from . import small")
    assert_marked(project, train=TOWERS.format(loading, mark))


@pytest.mark.parametrize(
    "program",
    [
        "BUILT = False\nbuild(x, False)\nglobals()['BUILT'] = True\nbuild(x, globals()['BUILT'])",
        "eval('build(x, False)')\nglobals()['build'](x, True)",
    ],
)
def test_what_is_done_out_of_sight_draws_no_false_alarm(tmp_path, program):
    start = """import tensorflow as tf
x = tf.ones([1, 3])
def build(x, reuse):
    return tf.layers.dense(x, 2, name="fc", reuse=reuse)
"""
    assert_marked(tmp_path, main=start + program)
