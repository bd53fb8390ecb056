"""Keras, and TensorFlow under eager execution."""
