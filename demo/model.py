import tensorflow as tf


class Classifier:
    def __init__(self, vectors, length, units, layers):
        self.words = tf.placeholder(tf.int32, [None, length])
        self.labels = tf.placeholder(tf.int32, [None])
        embedding = tf.get_variable("embedding", initializer=vectors, trainable=False)
        inputs = tf.layers.dense(tf.nn.embedding_lookup(embedding, self.words), units, name="input")

        cell = tf.nn.rnn_cell.GRUCell(units)
        stack = tf.nn.rnn_cell.MultiRNNCell([cell] * layers)
        outputs, _ = tf.nn.dynamic_rnn(stack, inputs, dtype=tf.float32)

        logits = tf.layers.dense(outputs[:, -1], 2, name="sentiment")
        self.loss = tf.losses.sparse_softmax_cross_entropy(self.labels, logits)
        self.step = tf.train.AdamOptimizer().minimize(self.loss)
