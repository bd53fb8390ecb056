import tensorflow as tf
from texar.tf.core import layers
from texar.tf.modules import TransformerEncoder

words, lengths = tf.placeholder(tf.float32, [2, 5, 512]), tf.placeholder(tf.int32, [2])
encoded = TransformerEncoder({"num_blocks": 2})(words, lengths)
cell = layers.get_rnn_cell({"num_layers": 2, "kwargs": {"num_units": 512}})
outputs, _ = tf.nn.dynamic_rnn(cell, encoded, dtype=tf.float32)
