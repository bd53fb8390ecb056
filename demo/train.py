import argparse

import numpy as np
import reviews
import tensorflow as tf
from model import Classifier


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--reviews", required=True)
    parser.add_argument("--vectors", required=True)
    parser.add_argument("--length", type=int, default=40)
    parser.add_argument("--units", type=int, default=64)
    parser.add_argument("--layers", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=100)
    args = parser.parse_args()

    texts, labels = reviews.load(args.reviews, args.length)
    model = Classifier(np.load(args.vectors), args.length, args.units, args.layers)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(args.epochs):
            for words, answers in reviews.batches(texts, labels, 32):
                session.run(model.step, {model.words: words, model.labels: answers})
        tf.train.Saver().save(session, "./classifier.ckpt")


if __name__ == "__main__":
    main()
