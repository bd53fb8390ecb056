"""MXNet: symbols, cells and Gluon."""
