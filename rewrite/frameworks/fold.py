"""TensorFlow Fold's blocks library."""

PACKAGE = "tensorflow_fold"
LAYERS = ("FC", "Embedding", "ScopedLayer", "FractalNet")
