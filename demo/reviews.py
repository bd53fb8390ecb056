import numpy as np


def load(path, length):
    """Word numbers and labels, from lines of a label, a tab and the numbers."""
    texts, labels = [], []
    with open(path) as lines:
        for line in lines:
            label, words = line.split("\t")
            texts.append(([int(word) for word in words.split()] + [0] * length)[:length])
            labels.append(int(label))
    return np.array(texts), np.array(labels)


def batches(texts, labels, size):
    for start in range(0, len(texts), size):
        yield texts[start : start + size], labels[start : start + size]
