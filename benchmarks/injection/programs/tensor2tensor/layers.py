import tensorflow as tf
from tensor2tensor.layers import common_attention, common_layers

x = tf.placeholder(tf.float32, [2, 6, 8])
image = tf.placeholder(tf.float32, [2, 8, 8, 4])
with tf.variable_scope("block"):
    y = common_attention.multihead_attention(x, None, None, 8, 8, 8, 2, 0.0)
    y = common_layers.dense_relu_dense(common_layers.layer_norm(y), 16, 8, name="ffn")
    y = common_layers.conv_relu_conv(y, 16, 8, name="convolved")
    y = common_layers.sru(y, name="sru")
with tf.variable_scope("recurrent"):
    state = common_layers.conv_gru(image, (3, 3), 4, name="gru")
    state = common_layers.diagonal_conv_gru(state, (3, 3), 4, name="diagonal")[0]
    state = common_layers.conv_block(state, 4, [((1, 1), (3, 3))] * 2, padding="SAME", name="conv")
