"""Which framework calls only handle data, and what a stand-in has to be for each parameter."""

from __future__ import annotations

# A call with one of these among the parts of its dotted name adds nothing to a model.
_READING = (
    "gfile file_io python_io tf_record datasets examples tutorials preprocessing data_utils "
    "file_utils np_utils numerical_utils image_utils vis_utils model_visualization get_file "
    "to_categorical pad_sequences plot_model Progbar recordio test_utils gluon.data mxnet.io "
    "mxnet.image mxnet.metric mxnet.callback mxnet.visualization mxnet.ndarray mxnet.nd "
    "mxnet.context mxnet.cpu mxnet.gpu mxnet.random mxnet.kvstore mxnet.kv "
    "image_dataset_from_directory text_dataset_from_directory audio_dataset_from_directory "
    "as_str as_text as_bytes rnn.io list_files make_csv_dataset make_csv_dataset_v2 "
    "make_batched_features_dataset make_batched_features_dataset_v2"
)
_SAVING = (
    "restore save load load_weights save_weights set_weights load_model latest_checkpoint "
    "get_checkpoint_state checkpoint_exists NewCheckpointReader CheckpointReader load_checkpoint "
    "load_variable list_variables save_checkpoint load_params save_params load_parameters "
    "save_parameters set_params init_params write_graph init_from_checkpoint "
    "set_value batch_set_value get_value batch_get_value"
)
_RUNNING = (
    "BaseSession.run MonitoredSession.run _MonitoredSession.run Operation.run eval global_step "
    "start_queue_runners coordinator fit fit_generator evaluate predict train_on_batch "
    "test_on_batch predict_on_batch score numpy init_optimizer mxnet.executor Module.forward "
    "Module.backward Module.update Module.forward_backward Module.get_outputs "
    "Module.get_input_grads Module.update_metric"
)
_SETTING_UP = (
    "flags logging tf_logging FileWriter SummaryWriter summary.writer create_file_writer "
    "framework.config tensorflow.config config_pb2 ConfigProto GPUOptions device_lib "
    "tensorflow.test summary_pb2 tb_summary keras.callbacks src.callbacks Model.summary "
    "load_op_library"
)
DATA_CALLS = tuple(f"{_READING} {_SAVING} {_RUNNING} {_SETTING_UP}".split())
# If one of these fails on real data, the model is at fault.
RUN_CALLS = tuple(call.rpartition(".")[2] for call in f"{_SAVING} {_RUNNING}".split())

# Methods that add to a model, whatever object they turn out to be called on.
GRAPH_METHODS = tuple(
    "minimize compute_gradients apply_gradients reuse_variables add_weight zero_state unroll "
    "get_tensor_by_name get_operation_by_name get_collection simple_bind".split()
)

# What the frameworks say when weights are shared wrongly. No stand-in may get past that.
REUSE_ERRORS = (
    r"already exists, disallowed|not created with tf\.get_variable|Trying to share variable"
    r"|[Dd]uplicated? (argument )?names?|different Parameters with the same name"
    r"|singleton tf\.Variables|non-first call|add new elements of state|times in the model"
    r"|should have unique names|not found in checkpoint|uninitialized (value|variable)"
    r"|cannot be un-allocated"
    r"|cannot recognize variable|Unknown variable|is not an element of this graph"
)

# By the name of a parameter, or else of the setting that is stood in for. The first match counts.
ROLES = (
    ("none", r"activation|regulari[sz]er|constraint|_fn$|^(device|ctx|context|optimizer)$"),
    ("dtype", r"dtype|^out_type$"),
    ("flag", r"^(is|use|with|has)_|^(reuse|trainable|training|shuffle|bidirectional|verbose)$"),
    ("texts", r"^(string_tensor|filenames)$"),
    ("text", r"(^|_)(name|scope|prefix|path|dir|folder|file|filename|pattern)s?$|logdir"),
    ("shape", r"(^|_)shapes?$"),
    (
        "fraction",
        r"(^|_)(lr|rate|prob|p|dropout|keep|momentum|beta_?\d?|alpha|epsilon|eps|decay|scale|clip"
        r"|norm|stddev|std|stdev|minval|maxval|lambda|l1|l2|reg|wd|margin|temperature)($|_)",
    ),
    (
        "size",
        r"(^|_)(n|k|num|nb|size|dims?|units?|depth|filters?|len|width|height|channels?|classes"
        r"|count|capacity|bucket_key|steps?|axis|seed|strides?|hidden|epochs?|kernel|multiples"
        r"|heads|d_model|d_?ff)($|_)",
    ),
    ("token", r"^[_<]*(start|end|pad|null|unk|go|[bes]os)(_(id|idx|index|token|symbol))?[_>]*$"),
    ("indices", r"(^|_)(ids|indices|labels|lengths?)$"),
)
