"""Each transformation as a program before and after. Calls are picked by their last name."""

import textwrap
from typing import NamedTuple

import libcst as cst

from codemods import attributes, fold, functions, hoist, lambdas, reuse, scope, tables, templates
from codemods.calls import Argument, CallEdge, add_parameter, remove_keyword, set_argument, thread
from codemods.cells import kept, local, second
from codemods.core import build
from codemods.core.code import Code, File
from codemods.core.editor import Editor
from codemods.core.imports import mxnet_variable
from codemods.core.names import count_one_further, loop_index, repeat_number, repeat_suffix
from codemods.core.nodes import last_name
from codemods.slicing import HoistTarget
from rewrite.source.file import SourceFile


class Program:
    def __init__(self, text):
        self.source = SourceFile("main.py", text.encode())
        self.file = File("main.py", self.source.text, self.source.code)
        self.editor = Editor(Code(self.file))

    def every(self, kind):
        return sorted(self.file.every(kind), key=self.file.extent)

    def calls(self, name):
        return [call for call in self.every(cst.Call) if last_name(call) == name]

    def call(self, name):
        return self.calls(name)[-1]

    def line(self, name):
        return self.editor.code.statement(self.call(name))

    def function(self, name):
        return next(f for f in self.every(cst.FunctionDef) if f.name.value == name)

    def edge(self, name):
        return CallEdge.of(self.editor.code, self.call(name), self.function(name))

    def target(self, name):
        return HoistTarget(self.call(name), None, self.call(name), name.lower(), name)


def transformed(text, change):
    program = Program(text)
    change(program, program.editor)
    return program.source.saved_with(edit[1:] for edit in program.editor.edits()).decode()


class Case(NamedTuple):
    change: object
    before: str
    after: str


def case(change, text):
    """Lines that start with `-` go, and those with `+` come."""
    lines = textwrap.dedent(text).strip("\n").split("\n")
    before, after = ("".join(f"{x[2:]}\n" for x in lines if x[:1] != other) for other in "+-")
    return Case(change, before, after)


def anything(statement):
    return True


def keyword(p, e):
    set_argument(e, Argument(p.call("f"), "k"), "v")


def untie(p, e):
    local.cell_for_each_use(e, p.calls("GRUCell")[0], [p.call("MultiRNNCell")])


def to_owner(p, e):
    attributes.to_owner(e, p.target("Dense"))


def flag_scopes(p, e):
    (loop,) = p.every(cst.For)
    slots = [Argument(call, "reuse") for call in reuse.scopes_in(e.code, loop).values()]
    reuse.switch_to_flags(e, p.call("reuse_variables"), loop, slots)


def bundle(p, e):
    hoist.before_first_use(e, hoist.pass_bundle(e, p.edge("net"), [p.target("var")], anything))


def second_row(p, e):
    name = tables.repeated_text(tables.rows_of(e.code, p.every(cst.For)[0]), 0, 1, "fc/kernel")
    e.replace(name, templates.suffixed(p.file, name, "_2"))


# fmt: off
CASES = {
    "a first argument": case(keyword, "- f()\n+ f(k=v)"),
    "an argument before **": case(keyword, "- f(a, **rest)\n+ f(a, k=v, **rest)"),
    "an argument on a line of its own": case(keyword, """
          if x:
              f(
                  a,  # why
        +         k=v,
              )"""),
    "an argument is dropped": case(lambda p, e: remove_keyword(e, Argument(p.call("f"), "k")), """
        - f(a, k=1, b=2)
        + f(a, b=2)"""),
    "a parameter after *args": case(lambda p, e: add_parameter(e, p.function("f"), "k", "None"), """
        - def f(a: "b:c", *rest) -> int:
        + def f(a: "b:c", *rest, k=None) -> int:
              return a"""),
    "a parameter is described like the others": case(lambda p, e: add_parameter(e, p.function("f"), "reuse", "None"), """
        - def f(x):
        + def f(x, reuse=None):
              '''Encode.

              :param x: a batch
                  of images
        +     :param reuse: Whether to reuse the variables of an earlier call.
              :return: codes
              '''
              return x"""),
    "a flag is threaded": case(lambda p, e: thread(e, [p.edge("f"), p.edge("g")], "r", "None", "True"), """
        - def g(x, **more):
        + def g(x, r=None, **more):
              return x
        - def f(x):
        -     return g(x)
        - f(1)
        + def f(x, r=None):
        +     return g(x, r=r)
        + f(1, r=True)"""),
    "a computed flag stays": case(lambda p, e: reuse.set_flag(e, Argument(p.call("f"), "reuse"), "r"), """
        - f(reuse=a if b else c)
        + f(reuse=(a if b else c) or r)"""),
    "the scope is entered again": case(lambda p, e: reuse.reenter_scope(e, [p.line("f")], "True"), '''
          import tensorflow.compat.v1 as v1
        - y = f("""a
        + with v1.variable_scope(v1.get_variable_scope(), reuse=True):
        +     y = f("""a
            b""")'''),
    "a switch goes with its condition": case(lambda p, e: reuse.remove_switch(e, p.call("reuse_variables")), """
          f()
        - if i:
        -     scope.reuse_variables()
          g()"""),
    "a switch becomes an argument": case(lambda p, e: reuse.switch_to_block(e, p.call("reuse_variables"), p.file.module.body[1:3]), """
          import tensorflow as tf
        - if (again):
        -     tf.get_variable_scope().reuse_variables()
        -
        - f()
        + with tf.variable_scope(tf.get_variable_scope(), reuse=again):
        +     f()"""),
    "each scope of a loop asks for reuse": case(flag_scopes, """
          for t in range(9):
        -     with variable_scope("a"):
        +     with variable_scope("a", reuse=t > 0):
                  f()
        -     scope.reuse_variables()
        -     with variable_scope("b"):
        +     with variable_scope("b", reuse=True):
                  with variable_scope("c"):
                      f()"""),
    "lines that would be too wide hang": case(to_owner, f"""
          class Net:
              def __init__(self):
                  pass
        +         self.dense = Dense(
        +             4,
        +             {"u" * 80})
              def call(self, x):
        -         return Dense(4,
        -          {"u" * 80})(x)
        +         return self.dense(x)"""),
    "a variable goes into the store": case(lambda p, e: reuse.use_store(e, p.call("Variable"), build.name("n")), """
          import tensorflow as tf
        - w = tf.Variable(one, False, name=n, dtype=t)
        + w = tf.get_variable(n, initializer=one, trainable=False, dtype=t)"""),
    "a scope and its import": case(lambda p, e: scope.add_scope(e, [p.line("f")], "name"), """
          import os
        - f()
        + import tensorflow as tf
        + with tf.variable_scope(name):
        +     f()"""),
    "a name scope is swapped": case(lambda p, e: scope.swap_scope_kind(e, p.call("name_scope"), "variable_scope"), """
          import tensorflow as tf
        - with tf.name_scope(name=n):
        + with tf.variable_scope(name_or_scope=n):
              f()"""),
    "a scope is numbered": case(lambda p, e: scope.number_scope(e, p.call("variable_scope")), """
        - with tf.variable_scope("a"):
        + with tf.variable_scope(None, default_name="a"):
              f()"""),
    "the graph is reset": case(lambda p, e: scope.reset_graph(e, p.line("f"), []), """
          import tensorflow as tf
        + tf.reset_default_graph()
          f()"""),
    "a graph of its own": case(lambda p, e: scope.own_graph(e, [p.line("f")], []), """
          import tensorflow as tf
        - f()
        + with tf.Graph().as_default():
        +     f()"""),
    "a loop gets an index": case(lambda p, e: loop_index(e, p.every(cst.For)[0]), """
        - for a, b in x, y:
        + for i, (a, b) in enumerate((x, y)):
              f(a)"""),
    "an index that the body sets again tells no pass from the next": case(lambda p, e: loop_index(e, p.every(cst.For)[0], "layer"), """
        - for i in range(n):
        + for layer, i in enumerate(range(n)):
              for i in range(m):
                  f(i)"""),
    "a docstring that gives types gives one for the new parameter": case(lambda p, e: add_parameter(e, p.function("f"), "reuse", "None"), """
        - def f(x):
        + def f(x, reuse=None):
              '''Embeds.
              Args:
                x (Tensor): The ids.
        +       reuse (bool): Whether to reuse the variables of an earlier call.
              '''"""),
    "the repeats of a branch are counted": case(lambda p, e: repeat_suffix(e, p.every(cst.For)[0], [p.line("f")]), """
        + repeats = 0
          for a in b:
              if a:
        +         suffix = "_%d" % repeats if repeats else ""
        +         repeats += 1
                  f(a)"""),
    "a stack that takes the cell's place is built for each direction": case(lambda p, e: local.cell_for_each_use(e, p.call("GRUCell"), [p.call("both")]), """
        - cell = GRUCell(4)
        - if deep:
        -     cell = MultiRNNCell([cell, last()])
        - both(cell, cell)
        + def make_cell():
        +     cell = GRUCell(4)
        +     if deep:
        +         cell = MultiRNNCell([cell, last()])
        +     return cell
        +
        + cell = make_cell()
        + both(cell, make_cell())"""),
    "a cell that is stacked only in a branch is still there without it": case(untie, """
          cell = GRUCell(4)
          if depth > 1:
        -     cell = MultiRNNCell([cell] * depth)
        +     cell = MultiRNNCell([GRUCell(4) for _ in range(depth)])
          run(cell)"""),
    "a cell that a branch puts in its place goes into the factory": case(lambda p, e: local.cell_for_each_use(e, p.call("GRUCell"), [p.call("both")]), """
        - cell = GRUCell(4)
        - if deep:
        -     cell = stack(3)
        -
        - wrapped = DropoutWrapper(cell)
        -
        - both(wrapped, wrapped)
        + def make_cell():
        +     cell = GRUCell(4)
        +     if deep:
        +         cell = stack(3)
        +     return DropoutWrapper(cell)
        +
        + wrapped = make_cell()
        +
        + both(wrapped, make_cell())"""),
    "a cell that the other branch takes is no part of the stack": case(untie, """
          cell = GRUCell(4)
          if depth > 1:
        -     top = MultiRNNCell([cell] * depth)
        +     top = MultiRNNCell([GRUCell(4) for _ in range(depth)])
          else:
              top = cell"""),
    "the repeats of a branch are numbered": case(lambda p, e: repeat_number(e, p.every(cst.For)[0], [p.line("f")], "n", cst.Integer("1")), """
        + n = 1
          for a in b:
              if a:
                  f(a)
        +         n += 1"""),
    "each direction gets a name": case(lambda p, e: local.cell_for_each_use(e, p.call("GRUCell"), [p.call("bidirectional_rnn")]), """
          def encode(x):
        -     cell = GRUCell(4)
        -     return bidirectional_rnn(cell, cell, x)
        +     cell_fw = GRUCell(4)
        +     cell_bw = GRUCell(4)
        +     return bidirectional_rnn(cell_fw, cell_bw, x)"""),
    "a cell that is read later keeps its name": case(lambda p, e: local.cell_for_each_use(e, p.call("GRUCell"), [p.call("bidirectional_rnn")]), """
          def encode(x):
              cell = GRUCell(4)
        -     x = bidirectional_rnn(cell, cell, x)
        +     x = bidirectional_rnn(cell, GRUCell(4), x)
              return x, cell.weights"""),
    "both directions call the factory": case(lambda p, e: local.cell_for_each_use(e, p.call("GRUCell"), [p.call("both")]), """
          def encode(keep):
        -     cell = GRUCell(4)
        -     if keep:
        -         cell = DropoutWrapper(cell)
        -     both(cell, cell)
        +     def make_cell():
        +         cell = GRUCell(4)
        +         if keep:
        +             cell = DropoutWrapper(cell)
        +         return cell
        +
        +     both(make_cell(), make_cell())"""),
    "the backward cell serves every call": case(lambda p, e: second.cell_for_each_direction(e, p.call("GRUCell"), p.calls("both")), """
        - cell = GRUCell(4)
        - both(cell, cell, q)
        - both(cell_bw=cell, cell_fw=cell, inputs=p)
        + cell = GRUCell(4)
        + cell_bw = GRUCell(4)
        + both(cell, cell_bw, q)
        + both(cell_bw=cell_bw, cell_fw=cell, inputs=p)"""),
    "all that follows the first use gets a second cell": case(lambda p, e: second.cell_for_later_use(e, p.call("GRUCell"), p.calls("run"), "decoder"), """
          cell = GRUCell(4)
        + decoder_cell = GRUCell(4)
          run(cell, x)
        - run(cell, y, cell.zero_state(2))
        + run(decoder_cell, y, decoder_cell.zero_state(2))"""),
    "a factory stands beside the factory that needs it": case(untie, """
          def encode(depth, start):
        +     def make_cell():
        +         cell = GRUCell(4,
        +                        start)
        +         return cell
        +
              def make_stack():
        -         cell = GRUCell(4,
        -                        start)
        -         return MultiRNNCell([cell] * depth)
        +         return MultiRNNCell([make_cell() for _ in range(depth)])"""),
    "a statement is indented into the scope above it": case(lambda p, e: scope.move_into_scope_above(e, p.every(cst.If)[0]), """
          with tf.variable_scope(name):
              w = weights()
        - if normed:
        -     w = norm(w)
        +     if normed:
        +         w = norm(w)
          use(w)"""),
    "an index that is added to counts one further": case(lambda p, e: count_one_further(e, p.every(cst.For)[0], p.call("unit").args[0].value), """
          for j in range(3):
        -     unit("unit%d" % (j + 1), j)
        +     unit("unit%d" % (j + 2), j)"""),
    "so does a bare index": case(lambda p, e: count_one_further(e, p.every(cst.For)[0], p.call("unit").args[0].value), """
          for j in range(3):
        -     unit("unit%d" % j, j)
        +     unit("unit%d" % (j + 1), j)"""),
    "the layers' reuse goes to a scope around them": case(lambda p, e: reuse.flag_to_scope(e, p.calls("dense")), """
          def score(h, reuse):
        -     for width in widths:
        -         h = tf.layers.dense(h, width, reuse=reuse)
        -     return tf.layers.dense(h, 1, reuse=reuse, use_bias=False)
        +     with tf.variable_scope(tf.get_variable_scope(), reuse=reuse):
        +         for width in widths:
        +             h = tf.layers.dense(h, width)
        +         return tf.layers.dense(h, 1, use_bias=False)"""),
    "a long construction becomes a method": case(lambda p, e: kept.construct_in_user(e, p.call("GRUCell"), p.call("both"), True), """
          class Net:
              def __init__(self):
        -         start = xavier()
        -         self.gru = GRUCell(4,
        -                            start)
        +         self.gru = self._make_gru()
                  self.size = self.gru.output_size
        +     def _make_gru(self):
        +         return GRUCell(4,
        +                        xavier())
        +
              def encode(self, x):
        -         return both(self.gru, self.gru, x)
        +         return both(self._make_gru(), self._make_gru(), x)"""),
    "a row is renamed": case(second_row, """
        - for name, units in [("fc", 1), ("fc", 2)]:
        + for name, units in [("fc", 1), ("fc_2", 2)]:
              f(name)"""),
    "no cell is constructed that one branch throws away": case(untie, """
          def encoder(n):
        -     one = GRUCell(8)
              if n > 1:
        -         cell = MultiRNNCell([one] * n)
        +         cell = MultiRNNCell([GRUCell(8) for _ in range(n)])
              else:
        -         cell = one
        +         cell = GRUCell(8)"""),
    "nor where the branch for one layer comes first": case(untie, """
          def encoder(n):
        -     one = GRUCell(8)
              if n == 1:
        -         cell = one
        +         cell = GRUCell(8)
              else:
        -         cell = MultiRNNCell([one] * n)
        +         cell = MultiRNNCell([GRUCell(8) for _ in range(n)])"""),
    "a wrapped cell is inlined": case(untie, """
        - gpu = GRUCell(8)
        - gpu = DeviceWrapper(gpu, "/gpu:0", gpu=o.gpu)
        - MultiRNNCell([gpu] * 2)
        + MultiRNNCell([DeviceWrapper(GRUCell(8), "/gpu:0", gpu=o.gpu) for _ in range(2)])"""),
    "a cell with a branch gets a factory": case(untie, """
        - cell = GRUCell(8)
        - if keep:
        -     cell = DropoutWrapper(cell)
        - MultiRNNCell([cell] * 2)
        + def make_cell():
        +     cell = GRUCell(8)
        +     if keep:
        +         cell = DropoutWrapper(cell)
        +     return cell
        +
        + MultiRNNCell([make_cell() for _ in range(2)])"""),
    "a factory is set off by one line": case(untie, """
          with scope:
        -     cell = GRUCell(8)
        -
        -     if keep:
        -         cell = DropoutWrapper(cell)
        +     def make_cell():
        +         cell = GRUCell(8)
        +         if keep:
        +             cell = DropoutWrapper(cell)
        +         return cell

        -     MultiRNNCell([cell] * 2)
        +     MultiRNNCell([make_cell() for _ in range(2)])"""),
    "the cells that a factory makes stay set off from what follows": case(lambda p, e: second.cell_for_each_direction(e, p.call("GRUCell"), p.calls("both")), """
          def encode(keep):
        -     cell = GRUCell(8)
        -
        -     if keep:
        -         cell = DropoutWrapper(cell)
        +     def make_cell():
        +         cell = GRUCell(8)
        +         if keep:
        +             cell = DropoutWrapper(cell)
        +         return cell
        +
        +     cell_fw = make_cell()
        +     cell_bw = make_cell()

              for x in sentences:
        -         both(cell, cell, x)
        +         both(cell_fw, cell_bw, x)"""),
    "a given cell is copied": case(lambda p, e: kept.copy_for_each_use(e, p.call("both")), """
          import os
        - both(cell, cell)
        + import copy
        + both(cell, copy.deepcopy(cell))"""),
    "the backward direction gets an attribute": case(lambda p, e: kept.second_on_the_object(e, p.call("GRUCell"), [p.call("both")]), """
          class Net:
              def prepare(self, start):
                  self.gru = GRUCell(4, start)
        +         self.gru_bw = GRUCell(4, start)
              def encode(self, x):
        -         return both(self.gru, self.gru, x)
        +         return both(self.gru, self.gru_bw, x)"""),
    "a layer moves to the constructor": case(to_owner, """
          class Net:
              def __init__(self):
                  self.n = 1
        +         self.head = Dense((self.n + 1) * 2)
              def call(self, x):
        -         n = self.n + 1
        -         head = Dense(n * 2)
        -         return head(x)
        +         return self.head(x)"""),
    "a layer that needs a shape moves to build": case(to_owner, """
          class Net:
        +     def build(self, input_shape):
        +         self.dense = Dense(input_shape[-1], name="x.shape")
        +
              def call(self, x):
        -         return Dense(x.shape[-1], name="x.shape")(x)
        +         return self.dense(x)"""),
    "a layer that reads what build sets moves there": case(to_owner, """
          class Net:
              def build(self, shape):
                  self.size = shape[-1]
        +         self.dense = Dense(self.size)
              def call(self, x):
        -         return Dense(self.size)(x)
        +         return self.dense(x)"""),
    "a variable is made at its first use": case(lambda p, e: attributes.at_first_use(e, p.target("Variable")), """
          class Net:
              def __init__(self):
                  pass
        +         self.w = None
              def __call__(self, x):
        -         self.w = Variable(zeros_like(x))
        +         if self.w is None:
        +             self.w = Variable(zeros_like(x))
                  return x"""),
    "a metric moves before its function": case(lambda p, e: attributes.before_function(e, p.target("Mean"), restart=True), """
        + mean = Mean()
        +
        +
          def step(x):
        -     mean = Mean()
        +     mean.reset_state()
              return mean(x)"""),
    "a layer moves before its loop": case(lambda p, e: attributes.before_loop(e, p.target("Dense"), p.every(cst.For)[0]), """
        + dense = Dense(2)
          for x in xs:
        -     Dense(2)(x)
        +     dense(x)"""),
    "a variable is sliced out of its loop": case(lambda p, e: hoist.out_of_loop(e, p.every(cst.For)[0], [p.target("var")], lambda s: isinstance(s, cst.SimpleStatementLine)), """
        + n = 3
        + with device(d):
        +     w = var(n)
          for x in xs:
              n = 3
              with device(d):
        -         w = var(n)
                  f(x, w)"""),
    "a variable is passed in": case(lambda p, e: hoist.before_first_use(e, hoist.pass_each(e, p.edge("net"), [p.target("var")])), """
        - def net(x, n):
        -     w = var(n * 2, lambda n: n)
        + def net(x, n, w=None):
        +     if w is None:
        +         w = var(n * 2, lambda n: n)
              return x * w
        - net(a, b + 1)
        + w_2 = var((b + 1) * 2, lambda n: n)
        + net(a, b + 1, w=w_2)"""),
    "variables get a factory": case(bundle, """
        - def net(x, n):
        + def net_variables(n):
              w = var(n)
        +     return w
        +
        +
        + def net(x, n, variables=None):
        +     if variables is None:
        +         variables = net_variables(n)
        +     w = variables
              return x * w
        - net(a, 3)
        + net_weights = net_variables(3)
        + net(a, 3, variables=net_weights)"""),
    "a variable moves beside its function": case(lambda p, e: hoist.beside_function(e, [p.target("var")], anything), """
        + w = var(3)
        +
        +
          def net(x):
        -     w = var(3)
              return x * w"""),
    "MXNet's spelling": case(lambda p, e: e.replace(p.call("f"), build.call(mxnet_variable(e, p.call("f")))), """
          import numpy as np, mxnet
          np.var(mxnet.symbol.Flatten(x))
        - f()
        + mxnet.symbol.Variable()"""),
    "a function is traced for each model": case(lambda p, e: functions.trace_each(e, {p.call("step"): p.line("step")}, p.function("step")), """
        - @tf.function(jit_compile=True)
          def step(m):
              return m
        - step(a)
        + traced_step = tf.function(step, jit_compile=True)
        + traced_step(a)"""),
    "a function becomes a template": case(lambda p, e: functions.make_template(e, p.function("net")), """
          import tensorflow as tf
          def net():
              return 1
        +
        +
        + net = tf.make_template("net", net)"""),
    "a long comprehension is broken": case(untie, """
        - cell = tf.contrib.rnn.GRUCell(settings.hidden_size)
        - stack = tf.contrib.rnn.MultiRNNCell([cell] * settings.num_layers, state_is_tuple=True)
        + stack = tf.contrib.rnn.MultiRNNCell([tf.contrib.rnn.GRUCell(settings.hidden_size)
        +                                      for _ in range(settings.num_layers)], state_is_tuple=True)"""),
    "a cell that would make a line long gets a factory": case(untie, """
        - gru = tf.contrib.rnn.GRUCell(settings.hidden_size)
        - stack = tf.contrib.rnn.MultiRNNCell([gru, gru, gru], state_is_tuple=True)
        + def make_cell():
        +     return tf.contrib.rnn.GRUCell(settings.hidden_size)
        +
        + gru = make_cell()
        + stack = tf.contrib.rnn.MultiRNNCell([gru, make_cell(), make_cell()], state_is_tuple=True)"""),
    "a Lambda becomes a layer": case(lambda p, e: lambdas.to_layer(e, p.target("Dense")), """
          import keras
        - h = keras.layers.Lambda(lambda x: keras.layers.Dense(2)(x))(h)
        + class DenseLayer(keras.layers.Layer):
        +     def build(self, input_shape):
        +         self.dense = keras.layers.Dense(2)
        +
        +     def call(self, x):
        +         return self.dense(x)
        +
        + h = DenseLayer()(h)"""),
    "a second cell that would make a line long gets a name": case(untie, """
          gru = tf.contrib.rnn.GRUCell(settings.hidden_size)
        - stack_of_cells = tf.contrib.rnn.MultiRNNCell([gru, gru], state_is_tuple=True)
        + gru_2 = tf.contrib.rnn.GRUCell(settings.hidden_size)
        + stack_of_cells = tf.contrib.rnn.MultiRNNCell([gru, gru_2], state_is_tuple=True)"""),
    "a cell gets a ScopedLayer": case(lambda p, e: fold.scope_cell(e, p.call("GRUCell")), """
        - gru = GRUCell(2)
        + gru = td.ScopedLayer(GRUCell(2), "gru")
          td.RNN(gru)"""),
    "a td.Function gets a template": case(lambda p, e: fold.template_function(e, p.call("Function").args[0].value), """
          import tensorflow as tf
        - td.Function(f)
        + td.Function(tf.make_template("f", f))"""),
    "each Fold model gets its layers": case(lambda p, e: fold.layers_for_each_model(e, p.calls("FC"), p.every(cst.With)), """
          import tensorflow as tf
        - fc = td.FC(2)
        - def model():
        + def model(fc):
              return fc
          with tf.variable_scope("a"):
        -     model()
        +     fc = td.FC(2)
        +     model(fc=fc)"""),
}
# fmt: on
