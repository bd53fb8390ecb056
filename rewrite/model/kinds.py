"""The kinds of things in a trace. The probe sends their values."""

from enum import StrEnum, auto


class StepKind(StrEnum):
    CALL = auto()
    LOOP = auto()  # one pass of it
    WITH = auto()


class Repeat(StrEnum):
    """Why code runs again and again."""

    TRACED = auto()  # the user's tf.function
    FIT = auto()  # one of Keras's own
    CALL = auto()  # of a layer
    BUILD = auto()
    BLOCK = auto()  # td.Function
    LOOP = auto()  # a training loop
    UNSTORED = auto()  # each get_variable under eager execution
    LATE = auto()  # models share a tf.function


class NodeKind(StrEnum):
    VARIABLE = auto()
    LOOKUP_VARIABLE = "lookup-variable"
    WEIGHTS = auto()
    REFUSAL = auto()
    REUSE = auto()
    FILTER = auto()
    FED = auto()  # the name of an input that an MXNet module or executor is to be given

    INPUT = auto()
    DATA = auto()
    ARGUMENT = auto()  # of a function that the analysis starts from
    MAYBE = auto()  # an unknown call, which may or may not be an operation
    PART = auto()  # comes from an MXNet symbol, and need not hold its variables
    OUTPUT = auto()

    OP = auto()
    ADD = auto()
    ASSIGN = auto()
    RESET = auto()
    BUNDLE = auto()
    CONCAT = auto()
    DISTANCE = auto()
    LAYER = auto()
    LOOKUP = auto()
    RANDOM = auto()
    REVERSE = auto()
    RNN = auto()
    SHAPE = auto()
    SLICE = auto()
    SUBTRACT = auto()

    USE = auto()  # of a cell
    STACK = auto()
    BLOCK = auto()
    MODEL = auto()
    RECORD = auto()
    DECLARATION = auto()
    RESOLUTION = auto()

    SESSION = auto()
    SEED = auto()
    INITIALIZE = auto()
    RESTORE = auto()
    SAVE = auto()  # of Keras weights by their names
    RUN = auto()
    OPTIMIZE = auto()
    UPDATE = auto()
    FIT = auto()


# What a program does around its model, as against what the model computes.
EVENTS = frozenset(
    NodeKind(kind)
    for kind in "reuse filter input output assign reset stack block model session seed initialize "
    "restore save optimize update fit".split()
)
