import mxnet as mx
from sockeye import coverage, decoder, rnn, rnn_attention

cells = rnn.RNNConfig("lstm", 8, 2, 0.0, 0.0, 0.0)
covered = coverage.CoverageConfig("tanh", 1, 4, False)
attention = rnn_attention.AttentionConfig("coverage", 8, False, 8, 8, False, covered)
config = decoder.RecurrentDecoderConfig(4, cells, attention, context_gating=True)
source, target = mx.sym.Variable("source"), mx.sym.Variable("target")
lengths = mx.sym.Variable("lengths")
net, _ = decoder.RecurrentDecoder(config).decode_sequence(source, lengths, 4, target, lengths, 3)
