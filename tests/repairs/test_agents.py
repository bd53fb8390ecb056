"""A class that is instantiated twice, and picks its own variables out of the graph's."""

import pytest

from rewrite import api
from tests.support import TF1, assert_repairs, observe, write

pytestmark = pytest.mark.usefixtures("warm")
CORE = """
    import tensorflow as tf
    def get_vars(scope):
        return [v for v in tf.trainable_variables() if scope in v.name]
"""
AGENT = """
    import tensorflow as tf
    from core import get_vars
    class Agent:
        def __init__(self, name="agent"):
            x = tf.placeholder(tf.float32, [None, 3])
            with tf.variable_scope({scope}) as own:
                self.scope = tf.get_variable_scope().name
                q = tf.layers.dense(x, 1, name="q_online")
                w = tf.get_variable("target", [3, 1], collections=["targets", "variables"])
            self.step = tf.train.AdamOptimizer().minimize(tf.reduce_sum(q))
            {inside}
        def own(self):
            return {own}
    agents = {agents}  # reusefix: separate
    {after}
"""
PLAIN = {"scope": "'agent'", "inside": "", "own": "0", "agents": "[Agent(), Agent()]", "after": ""}
COUNTING = "print(*(len(agent.own()) for agent in agents))"


def separations(folder, parts):
    write(folder, main=AGENT.format_map(PLAIN | parts), core=CORE)
    (finding,) = api.plan([folder]).findings
    return finding.repairs, finding.declined


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"inside": "self.saver = tf.train.Saver(get_vars('agent'))"}, "every copy alike"),
        ({"inside": "self.saver = tf.train.Saver(get_vars('q_'))"}, "every copy alike"),
        ({"own": "[v for v in tf.global_variables() if 'agent' in v.name]"}, "every copy alike"),
        *(
            ({"inside": f"[tf.nn.l2_loss(v) for v in {every} if 'q_' in v.name]"}, "copy alike")
            for every in (
                "sorted(tf.trainable_variables(), key=str)",
                "tf.get_default_graph().get_collection('variables')",
                "tf.all_variables()",
                "get_vars('')",
            )
        ),
        (
            {
                "inside": "every = []; every.extend(tf.trainable_variables()); "
                "[tf.nn.l2_loss(v) for v in every if 'q_' in v.name]"
            },
            "every copy alike",
        ),
        *(
            (
                {
                    "inside": "every = []\n"
                    f"            for one in tf.trainable_variables(): every{filling}\n"
                    f"            [tf.nn.l2_loss(v) for {item} in every if 'q_' in v.name]"
                },
                "every copy alike",
            )
            for filling, item in (
                (".append(one)", "v"),
                (".append((one.name, one))", "_, v"),
                (" += [one]", "v"),
                (".insert(0, one)", "v"),
            )
        ),
        ({"own": "filter(lambda v: 'agent' in v.name, tf.global_variables())"}, "every copy alike"),
        ({"inside": "[t.assign(t / 2) for t in tf.get_collection('targets')]"}, "the whole graph"),
        ({"inside": "[t.assign(t / 2) for t in tf.get_collection(Keys.NETS)]"}, "the whole graph"),
        (
            {
                "inside": "self.saver = tf.train.Saver(tf.global_variables('agent'))",
                "after": "s = tf.Session(); __import__('numpy').save('states', [0]); "
                "agents[1].saver.restore(s, 'pretrained'); "
                "agents[1].saver.save(s, 'tuned')",
            },
            "`agent`",
        ),
        *(
            (
                {
                    "inside": "self.given, _ = name, tf.trainable_variables('agent')",
                    "own": "[v for v in tf.global_variables() if v.name.startswith(self.given)]",
                    "agents": agents,
                },
                "would get the wrong ones",
            )
            for agents in (
                "[Agent(n) for n in ('ppo', 'dqn', 'dqn_double')]",
                "[Agent('player_%d' % n) for n in range(12)]",
            )
        ),
        (
            {"inside": "tf.global_variables('agent') if 0 else tf.trainable_variables('agent')"},
            "`agent`",
        ),
        (
            {
                "inside": "self.saver = tf.train.Saver(tf.global_variables('agent'))",
                "after": "agents[1].saver.restore(tf.Session(), 'pretrained')",
            },
            "`agent`",
        ),
    ],
)
def test_no_copy_is_left_to_pick_the_others_variables(tmp_path, parts, reason):
    repairs, declined = separations(tmp_path, parts)
    assert not repairs
    assert reason in declined


@pytest.mark.parametrize(
    "inside",
    [
        "tf.train.AdamOptimizer().minimize(tf.reduce_sum(q), var_list=get_vars('q_'))",
        "tf.train.Saver([v for v in tf.global_variables(self.scope) if 'q_' in v.name])",
        "[tf.nn.l2_loss(v) for v in own.trainable_variables()[:2] if 'target' in v.name]",
        "def decay(some): return [tf.nn.l2_loss(v) for v in some if 'target' in v.name]\n"
        "            decay(own.trainable_variables())",
        "[tf.nn.l2_loss(v) for v in own.trainable_variables() if 'target' in v.name]",
        "self.saver = tf.train.Saver(tf.global_variables('agent')); s = tf.Session(); "
        "self.saver.save(s, 'a'); self.saver.restore(s, 'a')",
        "[tf.nn.l2_loss(v) for v in [w] + tf.trainable_variables()[n:] if 'target' in v.name]",
        "with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)): w.assign_add(w)",
    ],
)
def test_a_filter_that_does_the_other_copy_no_harm_is_no_obstacle(tmp_path, inside):
    assert separations(tmp_path, {"inside": inside})[0]


@pytest.mark.parametrize(
    "parts",
    [
        {"own": "tf.trainable_variables(self.scope)", "agents": "[Agent() for _ in range(2)]"},
        {
            "scope": "name",
            "own": "tf.trainable_variables(self.scope + '/')",
            "inside": "self.own()",
        },
    ],
)
def test_a_method_that_collects_later_gets_one_copy(tmp_path, parts):
    program = AGENT.format_map(PLAIN | {"after": COUNTING} | parts)
    saving = "    savers = [tf.train.Saver(agent.own()) for agent in agents]\n"
    assert_repairs(tmp_path, main=program + saving, core=CORE)
    assert observe(TF1, tmp_path, "main.py")["stdout"] == "3 3\n"


def test_a_name_that_no_scope_can_have_is_not_opened(tmp_path):
    parts = {"agents": "[Agent('player one'), Agent('player two')]"}
    (repair, *_), _ = separations(tmp_path, parts)
    assert "variable_scope(name)" not in repair.diff


def test_a_helper_in_another_file_keeps_its_variables(tmp_path):
    write(tmp_path, core=CORE, main="""
        import tensorflow as tf
        from core import get_vars
        x = tf.layers.dense(tf.ones([1, 3]), 4, name="fc1")
        x = tf.layers.dense(x, 2, name="fc1")
        frozen, head = get_vars("fc1/"), get_vars("fc1/bias")
    """)  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert "selects variables by `fc1/" in finding.declined


@pytest.mark.parametrize("parameter", ["name", "agent_name"])
def test_a_filter_that_waits_for_the_passed_name_gets_it(tmp_path, parameter):
    parts = {
        "inside": "self.given, _ = name, tf.trainable_variables('agent')",
        "own": "[v for v in tf.trainable_variables() if v.name.startswith(self.given)]",
        "agents": "[Agent('player_%d' % n) for n in range(2)]",
        "after": COUNTING,
    }
    program = AGENT.format_map(PLAIN | parts).replace("self, name", f"self, {parameter}")
    assert_repairs(tmp_path, main=program.replace("= name,", f"= {parameter},"), core=CORE)
    assert observe(TF1, tmp_path, "main.py")["stdout"] == "3 3\n"


@pytest.mark.parametrize(
    ("use", "is_repaired"), [("print(core.tuned())", False), ("print(core.unrelated())", True)]
)
@pytest.mark.parametrize(
    "picking",
    ["[v for v in tf.trainable_variables() if 'fc1/' in v.name]", "tf.global_variables('fc1/')"],
)
def test_a_filter_in_an_imported_function_counts_if_it_is_used(tmp_path, picking, use, is_repaired):
    write(tmp_path, core=f"""
        import tensorflow as tf
        def _picked():
            return {picking}
        def tuned():
            return _picked()
        def unrelated():
            return 1
    """, main=f"""
        import sys
        import tensorflow as tf
        import core
        x = tf.layers.dense(tf.ones([1, 3]), 4, name="fc1")
        x = tf.layers.dense(x, 2, name="fc1")
        hooks = [lambda: {use}]
    """)  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert bool(finding.repairs) == is_repaired
