import keras
import numpy as np
from tcn import TCN

batch = np.ones((2, 12, 3), "float32")
series = keras.Input((12, 3))
model = keras.Model(series, keras.layers.Dense(1)(TCN(4, dilations=(1, 2))(series)))
model(batch)
