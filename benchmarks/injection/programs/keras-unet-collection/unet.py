import numpy as np
from keras_unet_collection import models

batch = np.ones((2, 16, 16, 3), "float32")
model = models.att_unet_2d((16, 16, 3), [4, 6, 8], 2, batch_norm=True)
model(batch)
