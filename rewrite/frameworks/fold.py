"""TensorFlow Fold's blocks library."""

PACKAGE = "tensorflow_fold"
FUNCTION, SCOPED_LAYER, EMBEDDING = "Function", "td.ScopedLayer", "td.Embedding"
LAYERS = ("FC", "Embedding", "ScopedLayer", "FractalNet")
