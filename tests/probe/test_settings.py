"""Settings that the project has are used, though the packages that read them are absent."""

import pytest

from rewrite import api
from tests.support import TF1, write

pytestmark = pytest.mark.usefixtures("warm")

PROGRAM = """
    import copy
    import tensorflow as tf
    import yaml
    from easydict import EasyDict
    cfg = EasyDict(model={{"width": 2}})
    {}
    cfg = copy.deepcopy(cfg)
    cell = tf.nn.rnn_cell.BasicRNNCell(cfg.model.width)
    stack = tf.nn.rnn_cell.MultiRNNCell([cell] * 2)
    tf.nn.dynamic_rnn(stack, tf.ones([1, 2, cfg["model"]["width"]]), dtype=tf.float32)
"""


@pytest.mark.parametrize(
    ("loading", "width"),
    [
        ("", 2),
        ("cfg.update(yaml.load(open('conf/a.yml')))", 3),
        ("cfg = EasyDict(yaml.load(open('conf/a.yml', 'rb').read(), Loader=yaml.FullLoader))", 3),
        ("cfg.model.width = yaml.safe_load(open('conf/a.yml'))['sizes'][1]", 5),
        ("cfg = EasyDict(yaml.safe_load(open('conf/broken.yml')))", None),
        ("cfg = EasyDict(yaml.safe_load(open('conf/absent.yml')))", None),
        ("cfg = EasyDict(model={'width': None})", None),
    ],
)
def test_a_build_has_the_sizes_of_the_project(tmp_path, monkeypatch, loading, width):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/a.yml").write_bytes(
        "# größe\r\nmodel: {width: 3}\r\nsizes: {1: 5}\r\n".encode()
    )
    (tmp_path / "conf/broken.yml").write_text("model: [")
    write(tmp_path, main=PROGRAM.format(loading))
    (finding,) = api.verify([], api.Options(python=TF1, run=["main.py"])).findings
    repair = finding.repairs[0]
    assert repair.verdict.status == "verified"
    assert not width or {weights.shape[-1] for weights in repair.after} == {width}
