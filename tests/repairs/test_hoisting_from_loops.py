"""What leaves a loop gives each pass the value that it had."""

import pytest

from rewrite import api
from tests.support import MX, observe, write

PROGRAM = """
    import mxnet as mx
    def network(use_mask):
        x, adjacency = mx.sym.var("data"), mx.sym.var("adjacency")
        for layer in range(3):
            {}
            x = mx.sym.dot(masked, x)
        return x
    given = dict(data=mx.nd.ones((1, 1)), adjacency=2 * mx.nd.ones((1, 1)))
    print(network(True).eval(mask=3 * mx.nd.ones((1, 1)), **given)[0].asnumpy().item())
"""


@pytest.mark.parametrize(
    "lines",
    [
        "masked = adjacency|if use_mask:|    mask = mx.sym.var('mask')|    masked = mask * masked",
        "masked = mx.sym.var('mask')|masked = masked * adjacency",
    ],
)
def test_no_line_that_stays_overwrites_what_has_moved(tmp_path, lines):
    write(tmp_path, main=PROGRAM.format(lines.replace("|", "\n            ")))
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert finding.repaired
    assert observe(MX, tmp_path, "main.py")["stdout"].strip() == "216.0"
