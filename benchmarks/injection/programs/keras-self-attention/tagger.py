import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np
from keras_self_attention import SeqSelfAttention, SeqWeightedAttention
from tensorflow import keras

batch = np.ones((2, 5, 3), "float32")
words = keras.Input((5, 3))
model = keras.Model(words, SeqWeightedAttention()(SeqSelfAttention(4)(words)))
model(batch)
