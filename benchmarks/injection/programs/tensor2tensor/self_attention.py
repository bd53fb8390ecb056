import tensorflow as tf
from tensor2tensor.layers import common_hparams, transformer_layers

hparams = common_hparams.basic_params1()
hparams.hidden_size, hparams.num_hidden_layers = 8, 2
for name, value in (
    *(("num_encoder_layers", 0), ("num_heads", 2), ("filter_size", 16), ("relu_dropout", 0.0)),
    *(("attention_key_channels", 0), ("attention_value_channels", 0), ("attention_dropout", 0.0)),
    *(("self_attention_type", "dot_product"), ("ffn_layer", "dense_relu_dense")),
    *(("use_pad_remover", False), ("max_relative_position", 0)),
    *(("heads_share_relative_embedding", False), ("add_relative_to_values", False)),
):
    if not hasattr(hparams, name):
        hparams.add_hparam(name, value)
x, bias = tf.placeholder(tf.float32, [2, 6, 8]), tf.zeros([2, 1, 1, 6])
encoded = transformer_layers.transformer_encoder(x, bias, hparams)
