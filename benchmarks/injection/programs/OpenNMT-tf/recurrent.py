import tensorflow as tf
from opennmt.encoders.rnn_encoder import GoogleRNNEncoder, PyramidalRNNEncoder, RNMTPlusEncoder

source, lengths = tf.placeholder(tf.float32, [2, 8, 8]), tf.placeholder(tf.int32, [2])
with tf.variable_scope("google"):
    google = GoogleRNNEncoder(3, 8).encode(source, lengths)
with tf.variable_scope("pyramid"):
    pyramid = PyramidalRNNEncoder(2, 8).encode(source, lengths)
with tf.variable_scope("plus"):
    plus = RNMTPlusEncoder(2, 8, cell_class=tf.nn.rnn_cell.LSTMCell).encode(source, lengths)
