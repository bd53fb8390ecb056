import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np
from keras_unet_collection import models

batch = np.ones((2, 16, 16, 3), "float32")
model = models.swin_unet_2d((16, 16, 3), 8, 2, 2, 1, 1, (2, 2), [2, 2], [2, 2], 8)
model(batch)
