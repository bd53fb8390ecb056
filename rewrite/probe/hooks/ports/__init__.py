"""Runs a model on given weights, in terms that hold across versions of TensorFlow and Keras."""
