import tensorflow as tf
from opennmt.decoders.self_attention_decoder import SelfAttentionDecoder
from opennmt.encoders.self_attention_encoder import SelfAttentionEncoder

source, target = tf.placeholder(tf.float32, [2, 5, 8]), tf.placeholder(tf.float32, [2, 4, 8])
lengths = tf.placeholder(tf.int32, [2])
with tf.variable_scope("encoder"):
    memory, _, _ = SelfAttentionEncoder(2, 8, 2, 16).encode(source, lengths)
with tf.variable_scope("decoder"):
    decoder = SelfAttentionDecoder(2, 8, 2, 16)
    outputs = decoder.decode_from_inputs(
        target, lengths, memory=memory, memory_sequence_length=lengths
    )
