import mxnet as mx
from sockeye import rnn_attention

source, lengths = mx.sym.Variable("source"), mx.sym.Variable("lengths")
query = mx.sym.Variable("query")
contexts = []
for attention in (
    rnn_attention.BilinearAttention(8, prefix="bilinear_"),
    rnn_attention.MultiHeadDotAttention(False, 8, 2, prefix="heads_"),
    rnn_attention.LocationAttention(False, 4, prefix="location_"),
):
    attend, state = attention.on(source, lengths, 4), attention.get_initial_state(lengths, 4)
    for step in range(3):
        state = attend(attention.make_input(step, query, query), state)
        query = state.context
    contexts.append(query)
net = mx.sym.Group(contexts)
