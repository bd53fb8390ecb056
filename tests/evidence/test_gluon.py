"""A prefix that two Gluon blocks have is mostly a slip, and sometimes a way to ask for sharing."""

import pytest

from tests.support import assert_marked

BLOCK = """
from mxnet.gluon import nn
def tower(params=None):
    return nn.Dense(8, prefix="{prefix}")
class Net(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.{first} = tower()
        self.{second} = tower({given})  # RF101 {intent}
    def hybrid_forward(self, F, a, b):
        return self.{first}(a) {sign} self.{second}(b)
Net()
"""
PLAIN = {"prefix": "fc_", "first": "user", "second": "item", "given": "", "sign": "*"}


@pytest.mark.parametrize(
    ("changes", "intent"),
    [
        ({}, "separate"),
        ({"given": "params=self.user.collect_params()"}, "share"),
        ({"sign": "-"}, "choice"),
        ({"prefix": "shared_"}, "choice"),
        ({"first": "pos_item", "second": "neg_item"}, "choice"),
    ],
    ids=str,
)
def test_two_blocks_with_one_prefix(tmp_path, changes, intent):
    assert_marked(tmp_path, main=BLOCK.format(**PLAIN | changes, intent=intent))
