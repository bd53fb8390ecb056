"""Where the graph is reset, if the model, its session and its seed are in several files."""

import pytest

from rewrite import api
from tests.support import TF1, assert_repairs, observe, write

pytestmark = pytest.mark.usefixtures("warm")
NET = """
    import tensorflow as tf
    SEED = 1234
    class Net:
        def __init__(self, earlier=None):
            {first}
            self.y = tf.layers.dense(tf.placeholder(tf.float32, [1, 3]), 2, name="out")
"""
ENGINE = """
    import tensorflow as tf
    def fit(net):
        session = tf.Session()
        session.run(tf.global_variables_initializer())
        return session
    def export(session):
        tf.train.Saver().save(session, "./model")
"""
FOLDS = """
    import sys
    import tensorflow as tf
    import engine
    from net import Net
    SEED = 7
    session, runs = None, []
    for fold in range(2):
        net = Net(session)
        session = engine.fit(net)
        {inside}
    {after}
"""


def files(first="", inside="", after=""):
    main = FOLDS.format(inside=inside, after=after)
    return {"main": main, "net": NET.format(first=first), "engine": ENGINE}


def test_the_script_resets_it_where_a_third_file_opens_the_session(tmp_path):
    assert "    tf.reset_default_graph()\n    net =" in assert_repairs(tmp_path, **files())


@pytest.mark.parametrize(
    ("first", "after", "printed"),
    [
        ("tf.set_random_seed(SEED)", "print(tf.get_default_graph().seed)", "1234"),
        (
            "self.carried = earlier.run(tf.trainable_variables()) if earlier else []",
            "print(len(net.carried))",
            "2",
        ),
    ],
)
def test_what_the_constructor_does_first_keeps_its_effect(tmp_path, first, after, printed):
    write(tmp_path, **files(first, after=after))
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert finding.repaired
    assert observe(TF1, tmp_path, "main.py")["stdout"].strip() == printed


def test_kept_models_are_not_saved_from_the_last_graph(tmp_path):
    after = "if sys.argv[1:]: [engine.export(session) for session, _ in runs]"
    write(tmp_path, **files(inside="runs.append((session, net))", after=after))
    (finding,) = api.plan([tmp_path]).findings
    assert "of engine.py would work on the other's graph" in finding.declined


def test_a_seed_that_is_set_again_later_is_not_overwritten(tmp_path):
    program = files(after="print(tf.get_default_graph().seed)")
    program["main"] = program["main"].replace(
        "SEED = 7", "tf.set_random_seed(7)\n    tf.set_random_seed(8)"
    )
    assert_repairs(tmp_path, **program)
    assert observe(TF1, tmp_path, "main.py")["stdout"] == "8\n"


@pytest.mark.parametrize(
    ("first", "is_repaired"),
    [
        ("carried = earlier.run(tf.trainable_variables()) if earlier else []", False),
        ("labels = earlier and earlier.run(tf.one_hot([0], 2))", False),
        ("labels = tf.Session().run(tf.one_hot([0], 2))", True),
        ("tf.Session().run(tf.ones(1)); earlier and earlier.run(tf.global_variables())", False),
    ],
)
def test_no_reset_comes_before_a_run_of_the_old_graph(tmp_path, first, is_repaired):
    write(tmp_path, main=f"""
        import tensorflow as tf
        def start(earlier):
            {first}
            return tf.placeholder(tf.float32, [1, 3])
        def stage(earlier):
            tf.layers.dense(start(earlier), 2, name="out")
            session = tf.Session()
            session.run(tf.global_variables_initializer())
            return session
        session = None
        for n in range(2):  # reusefix: rebuild
            session = stage(session)
    """)  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert bool(finding.repairs) == is_repaired


def test_a_function_that_sets_its_own_seed_is_given_no_other(tmp_path):
    repaired = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def run(fold):
            tf.set_random_seed(fold)
            tf.layers.dense(tf.placeholder(tf.float32, [1, 3]), 2, name="out")
            tf.Session().run(tf.global_variables_initializer())
        tf.set_random_seed(9)
        for fold in range(3):
            run(fold)
    """)  # fmt: skip
    assert repaired.count("set_random_seed") == 2


def test_a_seed_that_is_set_only_after_the_model_does_not_replace_the_graphs(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def run(fold):
            tf.layers.dense(tf.placeholder(tf.float32, [1, 3]), 2, name="out")
            print(tf.get_default_graph().seed)
            tf.set_random_seed(9)
            tf.Session().run(tf.global_variables_initializer())
        tf.set_random_seed(9)
        for fold in range(2):
            run(fold)
    """)  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    assert observe(TF1, tmp_path, "main.py")["stdout"].split() == ["9", "9"]
