"""A project as it was cloned: no data, no arguments, no packages, and no --run."""

import subprocess

import pytest

from rewrite import api
from tests.support import MX, TF1, contents, write

pytestmark = pytest.mark.usefixtures("warm")

MODEL = """
    import tensorflow as tf

    def model(vocabulary, width=4, layers=2):
        words = tf.placeholder(tf.int32, [None, 3])
        x = tf.nn.embedding_lookup(tf.get_variable("table", [vocabulary, width]), words)
        cell = tf.nn.rnn_cell.GRUCell(width)
        stack = tf.nn.rnn_cell.MultiRNNCell([cell] * layers)
        return tf.reduce_mean(tf.nn.dynamic_rnn(stack, x, dtype=tf.float32)[0])
"""
HEAD = "import argparse, glob, json, os, pickle, sys\nimport numpy as np\nimport tensorflow as tf\n"


@pytest.fixture
def clone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def verify(train, model=MODEL, python=TF1, **options):
        write(tmp_path, model=model, train=train)
        path = tmp_path / "train.py"
        path.write_text(HEAD + "from model import *\n" + path.read_text())
        before = contents(tmp_path)
        report = api.verify([], api.Options(python=python, **options))
        assert contents(tmp_path) == before
        return report

    return verify


def verdict(report):
    (finding,) = report.findings
    return finding.repairs[0].verdict


@pytest.mark.parametrize(
    ("train", "absent"),
    [
        ("model(len(pickle.load(open('vocab.pkl', 'rb'))))", "vocab.pkl"),
        ("rows, width = np.load('glove.npy').shape\nmodel(rows + 1, width)", "glove.npy"),
        (
            "with open('config.json') as f:\n    config = json.load(f)\n"
            "if config['cell'] == 'gru':\n    model(config['words'], config.get('width', 6))",
            "config.json",
        ),
        (
            "parser = argparse.ArgumentParser()\nparser.add_argument('task', choices=['x', 'y'])\n"
            "parser.add_argument('--words', type=int, required=True)\n"
            "args = parser.parse_args()\nif args.task == 'y':\n    model(args.words)",
            "<task>, --words",
        ),
        (
            "tf.flags.DEFINE_integer('words', None, '')\ntf.flags.mark_flag_as_required('words')\n"
            "tf.app.run(lambda _: model(tf.flags.FLAGS.words) is None)",
            "--words",
        ),
        (
            "class Params:\n    def __init__(self, path):\n"
            "        self.__dict__.update(json.load(open(path)))\n"
            "params = Params('params.json')\n"
            "model(params.words, getattr(params, 'width', 4))",
            "params.json",
        ),
        (
            "args = argparse.Namespace()\nfor key, value in json.load(open('args.json')).items():\n"
            "    setattr(args, key, value)\nmodel(args.words)",
            "args.json",
        ),
        ("model(int(sys.argv[1]))", "argument 1"),
        ("from no_such.text import Tokens\nmodel(Tokens('a.txt').size)", "no_such"),
        ("from numpy.no_such import count\nmodel(count())", "numpy.no_such"),
        (
            "source = open('corpus.txt')\nwhile source.readline():\n    pass\n"
            "while True:\n    source.seek(0)\nmodel(5)",
            "corpus.txt",
        ),
    ],
)
def test_what_is_absent_is_stood_in_for_and_named(clone, train, absent):
    result = verdict(clone(train))
    assert (result.status, result.reason) == ("verified", "built with `train.py`")
    assert any(note.startswith(f"stood in for the absent {absent}") for note in result.notes)


def test_a_check_for_the_data_is_passed_over(clone):
    result = verdict(clone("if not os.path.isdir('data'):\n    sys.exit('get it')\nmodel(5)"))
    assert (result.reason, result.notes[-1]) == ("built with `train.py`", "passed over train.py:6")


def test_a_program_that_deals_with_the_absence_itself_gets_no_stand_in(clone):
    report = clone("""
        def size():
            return len(open("vocab.txt").read())
        try:
            words = size()
        except IOError:
            words = 9
            tf.logging.error("using the default")
        model(words)
    """)
    assert "stood in" not in " ".join(verdict(report).notes)
    assert report.name_maps[0].variables[0] == api.Saved("table", (9, 4), ("table",))


@pytest.mark.parametrize(
    "labels",
    [
        'np.load("y.npy").astype("int32").reshape(-1)',
        'np.load("y.npy").astype(np.int64).flatten()[:4]',
    ],
)
def test_an_array_keeps_the_type_that_it_is_given(clone, labels):
    report = clone(f"""
        tf.one_hot(tf.convert_to_tensor({labels}), 3)
        model(5)
    """)
    assert verdict(report).reason == "built with `train.py`"
    assert "passed over" not in " ".join(verdict(report).notes)


def test_an_array_gets_the_rank_and_size_that_its_use_asks_for(clone):
    result = verdict(
        clone("""
            offset = tf.Variable(np.load("offset.npy").astype(np.float32))
            tf.nn.bias_add(tf.ones([2, 300]), offset)
            model(5)
        """)
    )
    assert (result.reason, result.after.variables) == ("built with `train.py`", 10)


def test_a_loss_that_is_averaged_over_no_batch_stops_nothing(clone):
    result = verdict(
        clone("""
            batches = len(np.load("words.npy")) // 512
            if np.load("losses.npy").sum() / batches < 1e9:
                model(5)
        """)
    )
    assert result.reason == "built with `train.py`"


def test_the_number_of_a_special_word_is_an_index(clone):
    result = verdict(
        clone("""
            start = pickle.load(open("vocab.pkl", "rb"))["<START>"]
            tf.nn.embedding_lookup(tf.ones([5, 4]), tf.fill([2], start))
            model(5)
        """)
    )
    assert result.reason == "built with `train.py`"


def test_a_made_up_size_enters_no_name_map_and_no_count(clone):
    report = clone("model(len(open('vocab.txt').readlines()) + 2)")
    shapes = {entry.name.rpartition("/")[2]: entry.shape for entry in report.name_maps[0].variables}
    assert (shapes["table"], shapes["kernel"], verdict(report).after.values) == (
        (None, 4),
        (8, 4),
        None,
    )


def test_a_made_up_number_of_layers_gives_no_name_map(clone):
    report = clone("model(5, layers=json.load(open('config.json'))['layers'])")
    assert (verdict(report).status, report.name_maps) == ("verified", ())
    assert any("gives no name map" in note for note in report.notes)


TOWER = """
    import tensorflow as tf

    def tower(width):
        return tf.layers.dense(tf.placeholder(tf.float32, [None, width]), 2, name="tower")
"""
TWO_TOWERS = "tf.concat([tower({}), tower({})], 1)"
LOADED = ("np.load('a.npy').shape[1]", "np.load('b.npy').shape[1]")


@pytest.mark.parametrize(("widths", "intent"), [((5, 7), "separate"), (LOADED, None)])
def test_shapes_are_evidence_only_if_they_are_real(clone, widths, intent):
    report = clone(TWO_TOWERS.format(*widths), TOWER, run=["train.py"])
    assert [finding.intent for finding in report.findings] == [intent]


def test_made_up_sizes_do_not_keep_weights_from_being_shared(clone):
    report = clone(TWO_TOWERS.format(*LOADED), TOWER, run=["train.py"], intent="share")
    assert (verdict(report).status, verdict(report).reason) == ("verified", "built with `train.py`")


@pytest.mark.parametrize(
    "test", ["config['warm']", "config['start'] == 'warm'", "config['runs'] > 0"]
)
def test_a_fault_that_only_a_made_up_setting_brings_about_is_not_reported(clone, test):
    train = f"""
        config, reuse = json.load(open("config.json")), [False]
        if {test}:
            reuse = sorted([True], key=str)
        with tf.variable_scope("", reuse=reuse[0]):
            tower(3)
    """
    report = clone(train, TOWER, run=["train.py"])
    assert (report.findings, report.changes) == ((), {})


def test_a_named_build_whose_model_is_made_up_is_no_clean_bill(clone):
    train = """
        for layer in json.load(open("layers.json")):
            tf.get_variable(layer["name"], [2])
    """
    report = clone(train, TOWER, run=["train.py"])
    assert (report.built, "depends on what is absent" in report.errors[0]) == ((), True)


@pytest.mark.parametrize(
    "work",
    [
        "import no_such_layers\nno_such_layers.attend(tf.ones(2))",
        "sizes = []\nx = tf.ones(2) * sizes[0]",
        "x = tf.ones(2)\nsizes = []\ny = x * sizes[0]",
        "class Base:\n    def __init__(self, n):\n        tf.get_variable('w', [n])\n"
        "class Head(Base):\n    def __init__(self, n):\n        super().__init__(n)\n"
        "head = Head({}['size'])",
        "from tensorflow.contrib.no_such import Cell\nCell(3)",
    ],
)
def test_graph_work_is_never_passed_over(clone, work):
    result = verdict(clone(f"open('absent')\n{work}\nmodel(5)", run=["train.py"]))
    assert "on its own" in result.reason


def test_stand_ins_do_not_hide_what_a_repair_breaks(clone):
    train = """
        open("absent")
        x = tf.ones([1, 2])
        for layer in range(2):
            x = tf.layers.dense(x, 2, name="hidden")
        names = [variable.name for variable in tf.trainable_variables()]
        [name.partition("/")[0] for name in names].index("hidden", 2)
    """
    report = clone(train, TOWER)
    assert (verdict(report).status, report.changes) == ("refuted", {})


def test_a_large_model_is_not_run_and_its_own_checkpoint_is_restored(clone):
    train = """
        wide = tf.get_variable("wide", [40000, 40000])  # more than the limit on memory
        step, saver = tf.train.AdamOptimizer().minimize(model(5)), tf.train.Saver()
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            for _ in range(10**8):
                session.run(step)
            saver.save(session, "./model")
            saver.restore(session, tf.train.latest_checkpoint("."))
    """
    result = verdict(clone(train, memory=3 << 30))
    assert result.notes == ("under equal weights, 3 outputs and 9 gradients agree",)


def test_a_late_checkpoint_of_a_long_training_can_be_restored(clone):
    train = """
        model(5)
        tf.get_variable("wide", [4000, 4000])
        saver = tf.train.Saver()
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            paths = [saver.save(session, "./model", global_step=epoch) for epoch in range(40)]
            assert paths[-1] == "./model-39"
            saver.restore(session, "./model-39")
    """
    notes = " ".join(verdict(clone(train)).notes)
    assert "passed over" not in notes and "stood in" not in notes


def test_slow_preparation_is_passed_over(clone):
    train = """
        def count_words():
            while True:
                pass
        words = count_words()
        model(words)
    """
    assert verdict(clone(train)).notes[-1] == "passed over train.py:8"


def test_a_checkpoint_from_before_the_repair_does_not_stop_it(clone, tmp_path):
    train = """
        model(5)
        saver, session = tf.train.Saver(), tf.Session()
        session.run(tf.global_variables_initializer())
        if tf.train.latest_checkpoint("."):
            saver.restore(session, tf.train.latest_checkpoint("."))
        saver.save(session, "./model")
    """
    clone(train)
    subprocess.run([TF1, "-B", "train.py"], check=True, capture_output=True)
    report = clone(train)
    assert "a checkpoint was not restored" in verdict(report).notes[-1]
    assert len(report.name_maps[0].variables) == 9


def test_a_repair_does_not_wait_for_a_choice_in_a_script_that_nobody_named(clone):
    report = clone("model(5)\n" + TWO_TOWERS.format(3, 3), MODEL + TOWER)
    assert {(f.intent, f.repaired) for f in report.findings} == {("separate", True), (None, False)}


def test_a_fresh_graph_takes_over_a_seed_that_a_helper_set(clone):
    train = """
        def seed_everything(seed=7):
            tf.set_random_seed(seed)
        def main():
            seed_everything()
            for fold in range(2):
                loss = tower(3)
                with tf.Session() as session:
                    session.run(tf.global_variables_initializer())
        main()
    """
    report = clone(train, TOWER)
    assert verdict(report).status == "verified"
    assert b"+        graph_seed = tf.get_default_graph().seed\n" in api.diff(report)


def test_a_name_from_an_absent_star_import(clone):
    found = verdict(clone("from no_settings import *\nmodel(VOCABULARY_SIZE)"))
    assert (found.status, found.reason) == ("verified", "built with `train.py`")
    assert "definition of `VOCABULARY_SIZE`" in " ".join(found.notes)


def test_an_undefined_name_stops_a_program_that_misses_nothing(clone):
    report = clone("tf.layers.dense(tf.ones([1, 2]), UNITS)", run=["train.py"], model="")
    assert "NameError" in report.errors[0]


def test_an_mxnet_function_on_its_own_with_a_slip_beside_the_fault(tmp_path, warm):
    write(tmp_path, blocks="""
        import mxnet as mx
        def block(data, leak):
            h = mx.sym.FullyConnected(data, num_hidden=4, name="fc")
            h = mx.sym.leakyReLU(h, slope=leak)
            return mx.sym.FullyConnected(h, num_hidden=2, name="fc")
    """)  # fmt: skip
    found = verdict(api.verify([tmp_path], api.Options(python=MX)))
    assert found.status == "verified"
    assert "rejects mxnet.symbol.leakyReLU (blocks.py:" in " ".join(found.notes)


def test_a_prompt_is_answered_twice_and_no_more(clone):
    result = verdict(
        clone("while True:\n    with tf.Graph().as_default():\n        model(len(input()))")
    )
    assert result.status == "verified"
    assert any("misses its data: EOFError" in note for note in result.notes)


def test_a_helper_may_ask_for_any_number_of_settings(clone):
    asking = (
        "def ask():\n    return int(input())\nsizes = ask(), ask(), ask(), ask()\nmodel(sizes[3])"
    )
    assert verdict(clone(asking)).status == "verified"


def test_a_script_that_waits_for_ctrl_c_ends(clone):
    report = clone("import signal\nmodel(5)\nsignal.pause()", timeout=20)
    assert verdict(report).status == "verified"


def test_an_operation_that_was_never_compiled_is_stood_in_for(clone):
    result = verdict(clone("kernels = tf.load_op_library('./kernels.so')\nmodel(5)"))
    assert (result.status, "train.py" in result.reason) == ("verified", True)
