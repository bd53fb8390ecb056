"""Keras faults that only a loss, a Lambda or a save brings out, under both Kerases."""

import subprocess
import sys

import pytest

from rewrite import api
from tests.support import TF1, assert_marked, assert_repairs, write

pytestmark = pytest.mark.usefixtures("warm")
BOTH = pytest.mark.parametrize("keras", ["import keras", "import tf_keras as keras"])


@BOTH
def test_a_lambda_with_a_weight_becomes_a_layer(tmp_path, keras):
    text = assert_repairs(tmp_path, sys.executable, main=f"""
        {keras}
        import tensorflow as tf

        def gate(x):
            # One for each channel.
            gain = tf.Variable(tf.random.normal(x.shape[-1:]))
            return gain * x

        given = keras.Input((6,))
        x = keras.layers.Lambda(gate, output_shape=(6,), name="first")(given)
        model = keras.Model(given, keras.layers.Lambda(gate, output_shape=(6,))(x))
        model.compile("sgd", "mse")
        model.train_on_batch(tf.ones((2, 6)), tf.ones((2, 6)))
    """)  # fmt: skip
    assert 'x = Gate(name="first")(given)' in text and "# One for each channel." in text


def test_a_lambda_whose_function_has_other_callers_is_left(tmp_path):
    write(tmp_path, main="""
        import keras, tensorflow as tf
        def gate(x):
            return tf.Variable(1.0) * x
        keras.layers.Lambda(gate)(keras.Input((6,)))
        preview = gate
    """)  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert "not only given to `Lambda` layers" in finding.declined


AFFINE = """
    import tf_keras as keras
    class Affine(keras.layers.Layer):
        def build(self, shape):
            self.scale = self.add_weight({0}shape=(3,))
            self.shift = self.add_weight({0}shape=(3,)){2}
    keras.Sequential([keras.Input((3,)), Affine()]).{1}
"""


@pytest.mark.parametrize(
    ("name", "saving", "mark"),
    [
        ("", "save_weights('a.h5')", "  # RF119 separate"),
        ("'w', ", "save('a.h5')", "  # RF119 separate"),
        ("", "save('a.h5')", ""),
        ("'w', ", "save_weights('a.weights.h5')", ""),
        ("'w', ", "summary()", ""),
    ],
)
def test_weights_of_one_name_are_a_fault_only_where_they_are_saved_by_it(
    tmp_path, name, saving, mark
):
    assert_marked(tmp_path, main=AFFINE.format(name, saving, mark))


def test_a_network_in_a_loss_that_never_ran_is_made_once(tmp_path):
    text = assert_repairs(tmp_path, sys.executable, may_fall_back=True, main="""
        import keras.backend as K
        import numpy as np
        from keras import Input, Model, layers
        from keras.applications.vgg16 import VGG16

        def features(image):
            vgg = VGG16(include_top=False, weights=None, input_shape=(32, 32, 3))
            return vgg(image)

        def perceptual(y_true, y_pred):
            return K.mean(features(y_true - y_pred))

        given = Input((32, 32, 3))
        model = Model(given, layers.Conv2D(3, 1)(given))
        model.compile("sgd", perceptual)
        model.fit(np.load("blurred.npy"), np.load("sharp.npy"))
    """)  # fmt: skip
    assert "\nvgg = VGG16(" in text and "def features(image):" in text


def test_a_cell_in_scopes_that_share_by_reuse_is_constructed_in_each(tmp_path):
    text = assert_repairs(tmp_path, TF1, main="""
        import tensorflow as tf

        class Matcher:
            def __init__(self):
                self.size = 4
                self.cell = tf.nn.rnn_cell.GRUCell(self.size)

            def read(self, x, scope, reuse=False):
                with tf.variable_scope(scope, reuse=reuse):
                    return tf.nn.dynamic_rnn(self.cell, x, dtype=tf.float32)[0]

        matcher = Matcher()
        a, b = (tf.placeholder(tf.float32, [2, 5, 3]) for _ in range(2))
        a, b = matcher.read(a, "attend"), matcher.read(b, "attend", True)
        a, b = matcher.read(a, "compare"), matcher.read(b, "compare", True)
        assert len(tf.trainable_variables()) == 8
    """)  # fmt: skip
    assert "            cell = tf.nn.rnn_cell.GRUCell(self.size)\n" in text


def test_a_merge_function_with_a_fixed_name_after_a_check_that_may_raise(tmp_path):
    text = assert_repairs(tmp_path, sys.executable, main="""
        import keras

        def checked(sizes):
            if all(size > 0 for size in sizes):
                return sizes
            raise ValueError(sizes)

        def block(x, name):
            return keras.layers.add([x, keras.layers.Dense(3, name=name + "_dense")(x)], name="sum")

        x = keras.Input(checked((3,)))
        keras.Model(x, block(block(x, "first"), "second"))
    """)  # fmt: skip
    assert 'name=name + "_sum"' in text


def test_a_regulariser_that_one_batch_runs_only_once(tmp_path):
    text = assert_repairs(tmp_path, sys.executable, main="""
        import numpy as np
        import tf_keras as keras
        from tf_keras import backend as K

        def orthogonal(w):
            return K.sum(K.square(K.dot(K.transpose(w), w) - K.eye(2)))

        model = keras.Sequential([keras.layers.Dense(2, kernel_regularizer=orthogonal)])
        model.compile("sgd", "mse")
        model.train_on_batch(np.ones((2, 3)), np.ones((2, 2)))
    """)  # fmt: skip
    assert "K.eye" not in text


def test_a_name_that_collides_far_below_the_function_with_the_model(tmp_path):
    assert_marked(tmp_path, blocks="""
        import keras

        def stack(x, name):
            for n in range(8):
                x = keras.layers.Dense(4, name=f"{name}_{n}")(x)
            return x

        def gate(x, name):
            near = keras.layers.Dense(4, name=name + "_project")(x)
            return keras.layers.Dense(2, name=name + "_project")(near)  # RF112 separate

        def body(x):
            return gate(stack(stack(x, "fine"), "coarse"), "gate")

        def build(shape):
            x = keras.Input(shape)
            return keras.Model(x, keras.layers.Dense(1)(body(x)))
    """)  # fmt: skip


def test_a_name_that_is_formatted_takes_the_outer_index_too(tmp_path):
    text = assert_repairs(tmp_path, sys.executable, main="""
        import tf_keras as keras

        layers = [keras.layers.Dense(3, input_shape=(2,))]
        for block in range(2):
            for i in range(2):
                layers += [keras.layers.ReLU(name="relu_{}".format(i))]
        model = keras.Sequential(layers)
    """)  # fmt: skip
    assert 'name="relu_{}_{}".format(i, block)' in text


def test_a_weight_that_is_made_once_is_named_after_its_variable(tmp_path):
    text = assert_repairs(tmp_path, sys.executable, main="""
        import tensorflow as tf, tf_keras as keras

        class Cross(keras.layers.Layer):
            def call(self, x):
                kernel = self.add_weight(shape=(3, 3))
                x = x @ kernel
                kernel = self.add_weight(shape=(3, 1))
                return x @ kernel

        cross = Cross()
        for step in range(2):
            cross(tf.ones((2, 3)))
    """)  # fmt: skip
    assert "self.kernel = " in text and "self.add_weight_" not in text


def test_a_projection_that_only_some_shapes_need_is_verified_on_a_made_up_dataset(tmp_path):
    text = assert_repairs(tmp_path, sys.executable, main="""
        import numpy as np, tensorflow as tf, keras

        class Block(keras.layers.Layer):
            def __init__(self):
                super().__init__()
                self.conv = keras.layers.Conv1D(4, 1)

            def call(self, x):
                y = self.conv(x)
                if x.shape[-1] != 4:
                    x = keras.layers.Conv1D(4, 1)(x)
                return x + y

        block, rows = Block(), (np.load("x.npy"), np.load("y.npy"))
        for x, y in tf.data.Dataset.from_tensor_slices(rows).batch(128, drop_remainder=True):
            block(x)
    """)  # fmt: skip
    assert "x = self.conv1d(x)" in text


def test_a_test_of_shapes_hides_no_layer_from_the_analysis(tmp_path):
    assert_marked(tmp_path, main="""
        import tensorflow as tf, keras
        class Block(keras.layers.Layer):
            def call(self, x):
                if x.shape[-1] != 4:
                    x = keras.layers.Dense(4)(x)  # RF111 share
                return x
        class Solver(keras.Model):
            def __init__(self, steps):
                super().__init__()
                self.steps = [keras.layers.Dense(4)] * steps  # RF103 choice
        block, solver = Block(), Solver(3)
        for x in batches():
            block(x)
    """)  # fmt: skip


def test_weights_of_one_name_are_found_where_a_callback_would_save_them(tmp_path):
    text = assert_repairs(tmp_path, sys.executable, main="""
        import numpy as np, tf_keras as keras

        class Cross(keras.layers.Layer):
            def build(self, shape):
                self.steps = []
                for i in range(2):
                    w = self.add_weight(name="kernel", shape=(3,))
                    b = self.add_weight(name="bias", shape=(3,))
                    self.steps.append((w, b))

            def call(self, x):
                for w, b in self.steps:
                    x = x * w + b
                return x

        model = keras.Sequential([keras.Input((3,)), Cross()])
        model.compile("sgd", "mse")
        saver = keras.callbacks.ModelCheckpoint("runs/best.h5", save_weights_only=True)
        model.fit(np.load("x.npy"), np.load("y.npy"), callbacks=[saver])
    """)  # fmt: skip
    assert '"kernel_%d" % i' in text and '"bias_%d" % i' in text


def test_each_agent_keeps_its_own_function_with_no_data_and_no_tensorboard(tmp_path):
    text = assert_repairs(tmp_path, sys.executable, main="""
        import numpy as np, tensorflow as tf, keras

        @tf.function
        def update(model, optimizer, x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(model(x))
            optimizer.apply(tape.gradient(loss, model.weights), model.weights)

        class Agent:
            def __init__(self):
                self.model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
                self.optimizer = keras.optimizers.Adam()

            def learn(self, x):
                update(self.model, self.optimizer, x)

        for seed in range(2):
            agent = Agent()
            for step in range(2):
                agent.learn(np.load("states.npy"))
                tf.summary.scalar("return", 1.0, step=step)
    """)  # fmt: skip
    assert text.index("self.traced_update = tf.function(update)") < text.index("def learn")


def test_made_up_rows_fill_a_batch_and_labels_get_their_rank(tmp_path):
    text = assert_repairs(tmp_path, sys.executable, main="""
        import numpy as np, tensorflow as tf, keras

        class Head(keras.Model):
            def call(self, x):
                return keras.layers.Dense(3)(x)

        head, xs, ys = Head(), np.load("x.npy"), np.load("y.npy")
        batch_size = 512
        for start in range(0, len(xs) - batch_size, batch_size):
            logits = head(xs[start:start + batch_size])
            keras.losses.sparse_categorical_crossentropy(ys[start:start + batch_size], logits)
    """)  # fmt: skip
    assert "return self.dense(x)" in text


def test_a_weight_in_another_files_lambda_is_not_made_a_global(tmp_path):
    write(tmp_path, parts="""
        import tensorflow as tf
        def scaled(x):
            return x * tf.Variable(0.1)
    """, main="""
        import keras, parts
        model = keras.Sequential([keras.Input((2,)), keras.layers.Lambda(parts.scaled)])
        model.compile("sgd", "mse")
        model.fit(x, y)
    """)  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert not finding.repairs and "Lambda" in finding.declined


def test_an_agent_that_gets_a_new_model_gets_a_new_function(tmp_path):
    text = assert_repairs(tmp_path, sys.executable, main="""
        import tensorflow as tf, keras

        @tf.function
        def update(model, optimizer, x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(model(x))
            optimizer.apply(tape.gradient(loss, model.weights), model.weights)

        class Agent:
            def __init__(self):
                self.restart()

            def restart(self):
                self.model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
                self.optimizer = keras.optimizers.Adam()

            def learn(self, x):
                self.state = x
                update(self.model, self.optimizer, self.state)

        for seed in range(2):
            agent = Agent()
            agent.learn(tf.ones((2, 2)))
    """)  # fmt: skip
    assert "Adam()\n        self.traced_update = tf.function(update)\n" in text
    assert text.count("tf.function") == 1


def test_no_function_is_kept_where_a_subclass_makes_the_model(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf, keras
        @tf.function
        def update(model, x):
            return model(x)
        class Agent:
            def __init__(self):
                self.setup()
            def setup(self):
                self.model = keras.layers.Dense(1)
            def learn(self, x):
                update(self.model, x)
        class Deep(Agent):
            def setup(self):
                self.model = keras.layers.Dense(2)
        for seed in range(2):
            Agent().learn(tf.ones((2, 2)))
    """)  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert not finding.repairs and "`model`, which main.py:" in finding.declined


def test_a_traced_method_is_built_on_its_own_with_its_object_alive(tmp_path):
    write(tmp_path, trainer="""
        import tensorflow as tf
        class Trainer:
            def __init__(self):
                self.rate = 0.5
            @tf.function
            def step(self, x):
                return tf.keras.layers.Dense(2)(x) * self.rate
    """)  # fmt: skip
    (finding,) = api.verify([tmp_path], api.Options(python=sys.executable)).findings
    assert finding.repairs[0].verdict.status == "verified"


SHARING = api.Options(intent=api.Intent.SHARE, verify=False)
BASE_NETWORK = """
    import keras
    def base(width):
        given = keras.Input((width,))
        return keras.Model(given, keras.layers.Dense(4)(given), name="embedding")
"""


def test_a_model_that_is_built_for_each_input_is_built_once(tmp_path):
    text = assert_repairs(tmp_path, sys.executable, "share", main=BASE_NETWORK + """
    left, right = keras.Input((6,)), keras.Input((6,))
    first = base(6)(left)
    second = base(6)(right)
    model = keras.Model([left, right], first - second)
    """)  # fmt: skip
    assert "embedding = base(6)\nfirst = embedding(left)\nsecond = embedding(right)" in text


def test_a_tower_that_makes_its_own_input_is_not_built_once(tmp_path):
    write(tmp_path, main=BASE_NETWORK + """
    def tower():
        given = keras.Input((6,))
        return given, base(6)(given)
    left, first = tower()
    right, second = tower()
    model = keras.Model([left, right], first - second)
    """)  # fmt: skip
    (finding,) = api.verify([tmp_path], SHARING).findings
    assert not any("build the model once" in repair.title for repair in finding.repairs)


ACCUMULATING = """
    import tensorflow as tf
    model = tf.keras.Sequential([tf.keras.Input((5,)), tf.keras.layers.Dense(1, kernel_initializer="zeros")])
    optimizer = tf.keras.optimizers.SGD(0.01)
    @tf.function
    def step(xs, ys):
        sums = [tf.Variable(tf.zeros(v.shape), trainable=False) for v in model.trainable_variables]
        for x, y in zip(tf.unstack(xs), tf.unstack(ys)):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((model(x) - y) ** 2)
            for total, gradient in zip(sums, tape.gradient(loss, model.trainable_variables)):
                total.assign_add(gradient)
        optimizer.apply_gradients(zip([total / 2 for total in sums], model.trainable_variables))
        return loss
    for _ in range(4):
        print(round(float(step(tf.ones([2, 4, 5]), tf.ones([2, 4, 1]))), 2))
"""  # noqa: E501


def test_gradients_that_one_call_adds_up_start_from_zero_in_the_next(tmp_path):
    assert_repairs(tmp_path, sys.executable, main=ACCUMULATING)
    done = subprocess.run([sys.executable, tmp_path / "main.py"], capture_output=True, text=True)
    assert done.stdout.split() == ["1.0", "0.77", "0.6", "0.46"]  # as the original does eagerly


def test_a_list_that_each_call_writes_once_may_be_meant_to_run_on(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        weights = [tf.Variable(tf.ones([2])), tf.Variable(tf.ones([3]))]
        @tf.function
        def smooth():
            means = [tf.Variable(tf.zeros(w.shape), trainable=False) for w in weights]
            for mean, weight in zip(means, weights):
                mean.assign(0.9 * mean + 0.1 * weight)
        for _ in range(3):
            smooth()
    """)  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert "may be meant to run on from call to call, or to be reset" in finding.declined


@pytest.mark.parametrize(
    ("body", "intent"),
    [
        ("print(evaluate(x)[1])", "choice"),
        ("y, error = evaluate(x); print(error)", "choice"),
        ("y, error = evaluate(x); print(y)", "share"),
    ],
)
def test_a_metric_runs_on_only_if_its_last_result_alone_is_read(tmp_path, body, intent):
    assert_marked(tmp_path, main=f"""
        import tensorflow as tf
        @tf.function
        def evaluate(x):
            mean = tf.keras.metrics.Mean()  # RF110 {intent}
            mean.update_state(x)
            return 2 * x, mean.result()
        for x in tf.ones([3, 2]):
            {body}
    """)  # fmt: skip


@pytest.mark.parametrize("change", ["sizes[0] = 8", "sizes = [8]", "grow()"])
def test_a_model_is_not_built_once_if_its_settings_may_change(tmp_path, change):
    write(tmp_path, main=BASE_NETWORK.replace("Dense(4)", "Dense(sizes[0])") + f"""
    sizes, left, right = [4], keras.Input((6,)), keras.Input((6,))
    first = base(6)(left)
    {change}
    second = base(6)(right)
    model = keras.Model([left, right], [first, second])
    """)  # fmt: skip
    (finding,) = api.verify([tmp_path], SHARING).findings
    assert "line 8 may change how the next one is built" in finding.declined


def test_the_loop_that_resets_a_list_overwrites_no_variable(tmp_path):
    write(
        tmp_path,
        main=ACCUMULATING.replace("return loss", "return loss * v").replace(
            "ys):\n        sums", "ys, v=1):\n        sums"
        ),
    )
    (finding,) = api.plan([tmp_path]).findings
    assert "would overwrite `v`" in finding.declined


@pytest.mark.parametrize(
    ("body", "intent"),
    [
        ("for part in tf.unstack(x): state.assign_add(part)", "separate"),
        ("for part in tf.unstack(x): advance(state, part)", "choice"),
        ("for part in tf.unstack(x): state.assign(0.9 * state + 0.1 * part)", "choice"),
        ("for part in tf.unstack(x): w.assign_sub(part / state); state.assign_add(1.0)", "choice"),
    ],
)
def test_only_a_plain_total_is_reset_without_a_question(tmp_path, body, intent):
    assert_marked(tmp_path, main=f"""
        import tensorflow as tf
        w = tf.Variable(1.0)
        def advance(hidden, part):
            hidden.assign(tf.tanh(hidden + part))
        @tf.function
        def epoch(x):
            state = tf.Variable(1.0, trainable=False)  # RF110 {intent}
            {body}
            return state.read_value()
        for _ in range(3):
            print(epoch(tf.ones([3])))
    """)  # fmt: skip


def test_what_one_call_optimises_with_may_be_meant_to_start_afresh(tmp_path):
    assert_marked(tmp_path, main="""
        import keras, tensorflow as tf
        model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        @tf.function
        def attack(x):
            delta = tf.Variable(tf.zeros((8, 4)))  # RF110 choice
            with tf.GradientTape() as tape:
                loss = model(x + delta)
            delta.assign_add(tf.sign(tape.gradient(loss, delta)))
            return x + delta
        @tf.function
        def adapt(x):
            inner = keras.optimizers.Adam()  # RF110 choice
            for _ in range(3):
                with tf.GradientTape() as tape:
                    loss = model(x)
                inner.apply_gradients(zip(tape.gradient(loss, model.weights), model.weights))
        for _ in range(3):
            adapt(attack(tf.ones((8, 4))))
    """)  # fmt: skip


def test_towers_for_users_and_items_are_not_shared_unasked(tmp_path):
    assert_marked(tmp_path, main=BASE_NETWORK + """
    user, item = keras.Input((6,)), keras.Input((6,))
    first = base(6)(user)
    second = base(6)(item)  # RF112 choice
    model = keras.Model([user, item], first - second)
    """)  # fmt: skip


@pytest.mark.parametrize(
    ("arguments", "intent"),
    [
        ("tf.random.normal([3]), trainable=False", "choice"),
        ("w, trainable=False", "choice"),
        ("tf.random.normal([3])", "share"),
        ("tf.ones(w.shape), trainable=False", "share"),
    ],
)
def test_noise_and_backups_are_not_frozen_at_their_first_value(tmp_path, arguments, intent):
    assert_marked(tmp_path, main=f"""
        import tensorflow as tf
        w = tf.Variable(tf.ones([3]))
        @tf.function
        def step(x):
            other = tf.Variable({arguments})  # RF110 {intent}
            return x * w * other
        for _ in range(3):
            print(step(tf.ones([3])))
    """)  # fmt: skip


def test_a_helper_that_is_given_two_names_becomes_no_template(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        v1 = tf.compat.v1
        def scaled(x, name):
            with v1.variable_scope(name, reuse=v1.AUTO_REUSE):
                return x * v1.get_variable("gain", [])
        for _ in range(3):
            with tf.GradientTape() as tape:
                loss = scaled(scaled(2.0, "first"), "second")
    """)  # fmt: skip
    findings = api.plan([tmp_path]).findings
    assert {"makes other variables" in finding.declined for finding in findings} == {True}
