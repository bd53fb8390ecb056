"""Once two copies are apart, the code around them has to get the right one."""

import pytest

from rewrite import api
from tests.support import TF1, assert_marked, assert_repairs, observe, write

pytestmark = pytest.mark.usefixtures("warm")
TARGET = """
    import tensorflow as tf
    def own(scope):
        return tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, scope=scope)
    def network({parameter}):
        x = tf.placeholder(tf.float32, [None, 3])
        with tf.variable_scope({scope}):
            q = tf.layers.dense(x, 1, name="q")
        return q, {inside}
    q, online = network({given})
    target_q, target = network({given})
    {after}
    update = [t.assign(0.5 * p + 0.5 * t) for p, t in zip(online, target)]
    print([(p.op.name, t.op.name) for p, t in zip(online, target)][0])
"""
STEPPED = """[t.assign_sub(0.1 * (t - p)) for p, t in zip(own('critic'), own('critic'))]
    online, target = own('critic')[:2], own('critic')[2:]"""
LITERAL = {"parameter": "", "scope": "'critic'", "given": "", "inside": "0", "after": ""}


@pytest.mark.parametrize(
    "parts",
    [
        {"parameter": "name", "scope": "name", "given": "'critic'", "inside": "own(name)"},
        {"inside": "tf.trainable_variables(scope='critic')"},
    ],
)
def test_a_copy_that_collects_its_own_variables_still_does(tmp_path, parts):
    assert_repairs(tmp_path, intent="separate", main=TARGET.format_map(LITERAL | parts))
    printed = observe(TF1, tmp_path, "main.py")["stdout"]
    assert printed == "('critic/q/kernel', 'critic_target/q/kernel')\n"


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"inside": "own('crit' + 'ic')"}, "would get the other's"),
        ({"inside": "own('critic') if tf.losses.get_losses('critic') else []"}, "every copy alike"),
        ({"inside": "[v for v in own('') if v.name.startswith('critic')]"}, "every copy alike"),
        ({"after": STEPPED}, "updated from itself"),
        ({"after": "online, target = own('critic'), own('critic')"}, "updated from itself"),
        ({"after": "online, target = own('critic')[:2], own('critic')[:2]"}, "updated from itself"),
    ],
)
def test_no_repair_updates_a_network_from_itself(tmp_path, parts, reason):
    write(tmp_path, main=TARGET.format_map(LITERAL | parts))
    (finding,) = api.fix([tmp_path], api.Options(python=TF1, intent="separate")).findings
    assert not finding.repaired
    assert reason in (finding.declined or finding.repairs[0].verdict.reason)


def test_clipping_and_decay_are_no_idle_updates(tmp_path):
    after = """online, target = own('critic')[:2], own('critic')[2:]
    [(w.assign(tf.clip_by_value(w, 0, 1)), w.assign(w - 0.1 * w)) for w in own('critic')]"""
    assert_repairs(tmp_path, intent="separate", main=TARGET.format_map(LITERAL | {"after": after}))


def test_two_calls_in_a_loop_are_parted_under_a_later_reuse(tmp_path):
    assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def linear(x, scope=None):
            with tf.variable_scope(scope or "linear"):
                return tf.matmul(x, tf.get_variable("w", [3, 3]))
        def highway(x, reuse=None):
            with tf.variable_scope("highway", reuse=reuse):
                for layer in range(2):
                    value = tf.nn.relu(linear(x))
                    gate = tf.sigmoid(linear(x))
                    x = gate * value + (1 - gate) * x
            return x
        a, b = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [None, 3])
        tf.train.GradientDescentOptimizer(0.1).minimize(highway(a) * highway(b, True))
    """)  # fmt: skip
    assert len(observe(TF1, tmp_path, "main.py")["parameters"]) == 4


def test_a_new_scope_leaves_the_other_layers_of_a_name_scope_alone(tmp_path):
    assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def mix(x):
            return x * tf.get_variable("gain", [3]) + tf.get_variable("shift", [3])
        x = tf.placeholder(tf.float32, [None, 3])
        with tf.name_scope("words"):
            x = mix(tf.layers.dense(x, 3, name="first"))
        with tf.name_scope("sentences"):
            x = tf.layers.dense(x, 3, name="second")
            x = mix(x)
    """)  # fmt: skip
    assert "second/kernel" in dict(observe(TF1, tmp_path, "main.py")["parameters"])


TWINS = """
    import tensorflow as tf
    def critic(x, reuse=None):
        return tf.layers.dense(x, 1, name="q", reuse=reuse)
    s, a, pi = (tf.placeholder(tf.float32, [None, 3]) for _ in range(3))
    {}
    with tf.variable_scope("net", reuse=True):
        q_pi = critic(tf.concat([s, pi], 1))
    tf.train.AdamOptimizer().minimize(tf.minimum(q1, q2) + q_pi)
"""
BLOCKS = """with tf.variable_scope("net"):
        q1 = critic(tf.concat([s, a], 1))
    with tf.variable_scope("net"):  # RF101 choice
        q2 = critic(tf.concat([s, a], 1))"""
CALLS = """def scoped(x):
        with tf.variable_scope("net"):
            return critic(x)
    q1 = scoped(tf.concat([s, a], 1))
    q2 = scoped(tf.concat([s, a], 1))  # RF101 choice"""


@pytest.mark.parametrize("twins", [BLOCKS, CALLS])
def test_twins_on_one_input_that_is_written_twice_are_not_shared(tmp_path, twins):
    assert_marked(tmp_path, main=TWINS.format(twins))
    (finding,) = api.plan([tmp_path]).findings
    assert "if you mean `separate`, no repair" in finding.repairs[-1].verdict.notes[0]


AGENTS = """
    import tensorflow as tf
    class Agent:
        def __init__(self):
            self.q = tf.get_variable("q", [3])
            self.sess = tf.Session()
            self.sess.run(tf.global_variables_initializer())
        def forget(self):
            self.sess.run(tf.assign(self.q, [0, 0, 0]))
    late = False
    {}
"""


@pytest.mark.parametrize(
    ("uses", "is_repaired"),
    [
        ("a = Agent()\n    b = Agent()\n    late and a.forget()", False),
        ("agents = [Agent() for _ in range(2)]", False),
        (
            "team = []\n    for _ in range(2):\n        a = Agent()\n        team.append(a)",
            False,
        ),
        ("team = []\n    for _ in range(2):\n        team += [Agent()]", False),
        ("def new():\n        return Agent()\n    team = [new() for _ in range(2)]", False),
        ("done = {}\n    for n in range(2):\n        done[n] = Agent().forget()", True),
        ("a = Agent()\n    b = Agent()\n    a.q", True),
        ("a = Agent()\n    a.forget()\n    b = Agent()\n    b.forget()", True),
        ("for _ in range(2):\n        a = Agent()\n        a.forget()", True),
    ],
)
def test_a_model_that_makes_operations_later_keeps_the_default_graph(tmp_path, uses, is_repaired):
    write(tmp_path, main=AGENTS.format(uses))
    (finding,) = api.fix([tmp_path], api.Options(python=TF1)).findings
    assert (finding.intent, finding.repaired) == ("rebuild", is_repaired)
    assert is_repaired or "line 8 would work on the other's graph" in finding.declined


SEARCH = """
    import tensorflow as tf
    def attempt():
        q = tf.get_variable("q", [3])
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        return {}
    results = [attempt() for _ in range(2)]
    tf.trainable_variables()
"""


@pytest.mark.parametrize(("result", "is_repaired"), [("sess", False), ("1", True)])
def test_a_session_that_is_kept_keeps_the_default_graph(tmp_path, result, is_repaired):
    write(tmp_path, main=SEARCH.format(result))
    (finding,) = api.plan([tmp_path]).findings
    assert (finding.intent, bool(finding.repairs)) == ("rebuild", is_repaired)


def test_a_test_step_gets_no_untrained_layer_of_its_own(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        @tf.function
        def train(x):
            head = tf.keras.layers.Dense(3)
            with tf.GradientTape() as tape:
                loss = head(x)
            tape.gradient(loss, head.trainable_variables)
        @tf.function
        def test(x):
            head = tf.keras.layers.Dense(3)
            return head(x)
        train(tf.ones((2, 3)))
        test(tf.ones((2, 3)))
    """)  # fmt: skip
    trained, tested = api.plan([tmp_path]).findings
    assert trained.repairs and "line 4 makes one like it that is trained" in tested.declined


def test_a_method_that_the_constructor_runs_is_built_once_and_named_as_its_neighbour(tmp_path):
    write(tmp_path, policy="""
        import tensorflow as tf
        class Policy:
            def __init__(self):
                self.build()
            def build(self):
                x = tf.placeholder(tf.float32, [None, 3])
                self.mu = tf.layers.dense(x, 1, name="policy_mu")
                self.sigma = tf.layers.dense(x, 2, name="policy_mu")
    """)  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(python=TF1)).findings
    assert "Policy() on its own" in finding.repairs[0].verdict.reason
    assert 'dense(x, 2, name="policy_sigma")' in (tmp_path / "policy.py").read_text()


def test_a_pasted_stage_number_follows_the_number_of_its_result(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def block(x, width, stage):
            return tf.layers.dense(x, width, name="conv" + stage)
        c4 = block(tf.zeros([1, 3]), 8, "4")
        c5 = block(c4, 6, "4")
    """)  # fmt: skip
    assert 'c5 = block(c4, 6, "5")' in api.plan([tmp_path]).findings[0].repairs[0].diff


HOPS = """
import tensorflow as tf
facts, memory = tf.ones([2, 3, 4]), tf.ones([2, 4])
def score(fact):
    with tf.variable_scope("attention"):
        return tf.layers.dense(fact, 4, name="fc")
for i in range(3):
    episode = {}
    with tf.variable_scope("hop_%d" % i):
        memory = tf.layers.dense(memory + episode, 4)
tf.train.AdamOptimizer().minimize(memory)
"""


def test_a_call_outside_the_scope_of_its_pass_is_asked_about(tmp_path):
    write(tmp_path, main=HOPS.format("score(memory)"))
    assert [finding.intent for finding in api.check([tmp_path]).findings] == [None]


@pytest.mark.parametrize(
    "episode", ["score(memory)", "sum([score(f * memory) for f in tf.unstack(facts, axis=1)])"]
)
def test_sharing_it_leaves_each_pass_the_layers_of_its_own_scope(tmp_path, episode):
    assert_repairs(tmp_path, intent="share", main=HOPS.format(episode))
    (model,) = api.variables([tmp_path])
    scopes = {v.name.partition("/")[0] for v in model.variables}
    assert scopes == {"attention", "hop_0", "hop_1", "hop_2"}


@pytest.mark.parametrize(
    ("names", "is_repaired"),
    [
        ("q1 q2 q1_pi", True),
        ("q1 q2 q2_pi", False),
        ("q1 q2 next_q1", False),
        ("q q2 q_pi2", False),
        ("q twin_q q_twin_pi", False),
        ("main_q twin_q main_q_of_twin", False),
    ],
)
def test_a_lookup_that_is_named_after_the_first_copy_stays_with_it(tmp_path, names, is_repaired):
    first, second, result = names.split()
    write(tmp_path, main=f"""
        import tensorflow as tf
        x, u = tf.ones([1, 3]), tf.zeros([1, 3])
        {first} = tf.layers.dense(x, 1, name="q")
        {second} = tf.layers.dense(x, 1, name="q")
        {result} = tf.layers.dense(u, 1, name="q", reuse=True)
    """)  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(verify=False, intent="separate")).findings
    assert finding.repaired is is_repaired


STEPS = """
import tensorflow as tf
x, u = tf.ones([5, 3, 8]), tf.zeros([5, 3, 8])
"""


def test_the_update_of_a_target_network_says_nothing_of_the_steps_inside_it(tmp_path):
    text = assert_repairs(tmp_path, main=STEPS + """
def net(x):
    h = tf.zeros([5, 8])
    for t in range(3):
        h = tf.layers.dense(tf.concat([x[:, t], h], 1), 8, name="rnn")
    return h
q = net(x)
online = tf.trainable_variables()
slow = net(u)
update = [t.assign(o) for o, t in zip(online, tf.trainable_variables()[len(online):])]
""")  # fmt: skip
    assert "name=name, reuse=t > 0" in text


def test_a_second_loop_does_not_take_the_intent_of_its_passes(tmp_path):
    write(tmp_path, main=STEPS + """
def step(x, h):
    return tf.matmul(tf.concat([x, h], 1), tf.get_variable("w", [16, 8]))
h = tf.zeros([5, 8])
for t in range(3):
    h = step(x[:, t], h)
for t in range(3):
    h = step(u[:, t], h)
""")  # fmt: skip
    report = api.verify([tmp_path], api.Options(python=TF1, run=[str(tmp_path / "main.py")]))
    assert sorted(str(finding.intent) for finding in report.findings) == ["None", "share", "share"]


def test_without_a_build_no_step_is_given_the_layer_of_another_call(tmp_path):
    write(tmp_path, main=STEPS + """
def rnn(x, name):
    h = tf.zeros([5, 8])
    for t in range(3):
        e = tf.layers.dense(x[:, t], 8)
        h = tf.layers.dense(tf.concat([e, h], 1), 8, name=name)
    return h
rnn(x, "a") * rnn(x, "b")
""")  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert "dense(x[:, t], 8, reuse=t > 0)" not in (tmp_path / "main.py").read_text()
    assert finding.intent == "share"


def test_a_plain_variable_leaves_the_name_scope_of_its_tower(tmp_path):
    text = assert_repairs(tmp_path, main=STEPS + """
def net(x):
    return x * tf.get_variable("w", [8]) + tf.Variable(tf.zeros([8]), name="b")
for gpu in range(2):
    with tf.device("/gpu:%d" % gpu), tf.name_scope("tower_%d" % gpu):
        net(x[:, gpu])
""")  # fmt: skip
    assert 'tf.get_variable("b"' in text


def test_sharing_the_steps_does_not_double_the_name_of_the_head(tmp_path):
    assert_repairs(tmp_path, main=STEPS + """
def model(x):
    h = tf.zeros([5, 8])
    for t in range(3):
        e = tf.layers.dense(x[:, t], 8)
        h = tf.layers.dense(tf.concat([e, h], 1), 8, name="rnn")
    return tf.layers.dense(h, 1)
tf.train.AdamOptimizer().minimize(model(x))
validated = model(u)
""")  # fmt: skip
    (model,) = api.variables([tmp_path])
    assert {v.name.partition("/")[0] for v in model.variables} == {"dense", "dense_1", "rnn"}


def test_a_new_scope_is_named_after_what_its_loop_counts(tmp_path):
    write(tmp_path, main=STEPS + """
def head(x):
    return x * tf.get_variable("gain", [8]) + tf.get_variable("shift", [8])
num_heads, heads = 2, []
for i in range(num_heads):
    heads.append(head(x))
""")  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False, intent="separate"))
    assert 'with tf.variable_scope("head_%d" % i):' in (tmp_path / "main.py").read_text()


def test_a_new_scope_takes_no_word_that_variables_are_selected_by(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def scale(x):
            return x * tf.get_variable("gain", [8]) + tf.get_variable("shift", [8])
        for task in range(2):  # reusefix: separate
            scale(tf.ones([8]))
        decayed = [v for v in tf.trainable_variables() if "task" not in v.name]
    """)  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    assert 'variable_scope("layer_%d" % task)' in (tmp_path / "main.py").read_text()


COLLECTING = """
    import tensorflow as tf
    class Agent:
        def __init__(self, name=None):
            {keeping}
            x = tf.placeholder(tf.float32, [None, 3])
            with tf.variable_scope("actor"):
                q, _ = tf.layers.dense(x, 1, name="online"), tf.layers.dense(x, 1, name="target")
            {critic}
            self.online = tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, "actor/online")
            self.step = tf.train.AdamOptimizer().minimize(tf.reduce_sum(q), var_list=self.online)
        {method}
    agents = {agents}
    print(*(len(agent.online) for agent in agents), len({{agent.online[0] for agent in agents}}))
"""
CRITIC = "with tf.variable_scope('critic'): tf.layers.dense(q, 1, name='value')"
PAIR = {"keeping": "", "critic": "", "method": "", "agents": "[Agent(), Agent()]"}


NAMED = {"keeping": "self.name = name", "agents": "[Agent('a%d' % n) for n in range(2)]"}


@pytest.mark.parametrize("parts", [NAMED, {"critic": CRITIC}, {}])
def test_a_scope_that_each_copy_collects_gets_its_new_beginning(tmp_path, parts):
    assert_repairs(tmp_path, intent="separate", main=COLLECTING.format_map(PAIR | parts))
    assert observe(TF1, tmp_path, "main.py")["stdout"] == "2 2 2\n"


def test_a_copy_that_the_build_keeps_out_of_its_own_var_list_is_not_called_untrained(tmp_path):
    write(tmp_path, main=COLLECTING.format_map(PAIR | NAMED))
    (finding,) = api.verify([tmp_path], api.Options(python=TF1)).findings
    assert "share" not in {piece.intent for piece in finding.evidence}


def test_a_method_that_is_not_run_would_still_collect_the_old_scope(tmp_path):
    saving = "def save(self): return tf.train.Saver(tf.global_variables('actor/online'))"
    write(tmp_path, main=COLLECTING.format_map(PAIR | {"method": saving}))
    (finding,) = api.plan([tmp_path], api.Options(intent="separate")).findings
    assert not [repair for repair in finding.repairs if repair.intent == "separate"]


def test_the_graph_is_reset_by_the_script_that_opens_the_session(tmp_path):
    net = """
        import tensorflow as tf
        class Net:
            def __init__(self):
                self.y = tf.layers.dense(tf.placeholder(tf.float32, [1, 3]), 2, name="out")
    """
    main = """
        import tensorflow as tf
        from net import Net
        for fold in range(2):
            net = Net()
            with tf.Session() as session:
                session.run(tf.global_variables_initializer())
    """
    repaired = assert_repairs(tmp_path, main=main, net=net)
    assert "    tf.reset_default_graph()\n    net = Net()" in repaired
