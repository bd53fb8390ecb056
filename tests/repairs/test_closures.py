"""A hoisted expression has to mean, in its new place, what it meant in the old one."""

import pytest

from rewrite import api
from tests.support import MX, assert_repairs, observe, write

ATTENTION = """
import mxnet as mx
class Attention:
    def __init__(self, prefix):
        self.prefix = prefix
    def on(self, source):
        {setup}
        def attend(query):
            return query * source * mx.sym.Variable({name} + "gain")
        return attend
class Decoder:
    prefix = "decoder_"
    def step(self, attend, state):
        stem = "step_"
        return attend(state)
    def unroll(self, attend, state):
        stem = "unroll_"
        for t in range(3):
            state = {call} + mx.sym.Variable("word%d" % t)
        return state
net = Decoder().unroll(Attention("att_").on(mx.sym.Variable("source")), mx.sym.Variable("state"))
net.simple_bind(mx.cpu(), **{{name: (2,) for name in net.list_arguments()}})
"""


@pytest.mark.parametrize("call", ["attend(state)", "self.step(attend, state)"])
@pytest.mark.parametrize(("setup", "name"), [("", "self.prefix"), ("stem = self.prefix", "stem")])
def test_a_variable_of_a_closure_stays_where_its_names_hold(setup, name, call, tmp_path, warm):
    text = assert_repairs(tmp_path, MX, main=ATTENTION.format(setup=setup, name=name, call=call))
    assert f'\n        att_gain = mx.sym.Variable({name} + "gain")\n\n        def attend' in text


@pytest.mark.parametrize("own", ['PREFIX = "main_"', "from other import PREFIX"])
def test_a_global_of_the_callee_is_not_taken_for_the_callers(own, tmp_path):
    write(tmp_path, other='PREFIX = "other_"', net="""
        import mxnet as mx
        from settings import PREFIX
        def step(x):
            return x * mx.sym.Variable(PREFIX + "gain")
    """, settings='PREFIX = "net_"', main=f"""
        import mxnet as mx
        from net import step
        {own}
        state = mx.sym.Variable("state")
        for t in range(3):
            state = step(state) + mx.sym.Variable("word%d" % t)
        print(sorted(state.list_arguments()))
    """)  # fmt: skip
    assert api.fix([tmp_path], api.Options(verify=False)).changes
    assert observe(MX, tmp_path, "main.py")["stdout"].startswith("['net_gain', 'state', 'word0'")


def test_a_name_that_is_set_again_after_the_closure_keeps_the_variable_in_it(tmp_path):
    program = ATTENTION.format(setup="stem = 'old_'", name="stem", call="attend(state)")
    write(tmp_path, main=program.replace("        return attend\n", "        stem = 'new_'\n        return attend\n"))  # fmt: skip  # noqa: E501
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert "making it reads `stem`, which line 9 sets" in finding.declined


TOWERS = """
import mxnet as mx
def build(settings):
    def encode(x):
        {}
        return x * mx.sym.Variable("gain", lr_mult={})
    {}
        left, right = map(encode, [mx.sym.Variable("left"), mx.sym.Variable("right")])
    return mx.sym.square(left - right)
build({{"rate": 1.0, "is_on": True}})
"""
RATE, PLAINLY = 'settings["rate"]', "if True:"


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        (('if not settings["is_on"]:\n            return x', RATE, PLAINLY), "under a condition"),
        (("pass", RATE, f"{RATE} = 0.0\n    {PLAINLY}"), "`settings`, which is set after"),
        (
            ("pass", "rate()", f"def rate():\n        return 0\n    {PLAINLY}"),
            "`rate`, which is set",
        ),
        (("pass", RATE, 'with mx.AttrScope(wd_mult="0"):'), "would lose the attributes"),
    ],
)
def test_nothing_is_made_ahead_of_what_it_depends_on(parts, reason, tmp_path):
    write(tmp_path, main=TOWERS.format(*parts))
    (finding,) = api.fix([tmp_path], api.Options(verify=False, intent="share")).findings
    assert reason in finding.declined
