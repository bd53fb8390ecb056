import numpy as np
from vit_keras import vit

batch = np.ones((2, 8, 8, 3), "float32")
model = vit.build_model((8, 8), 4, 2, 8, 2, "vit", 6, 3, representation_size=5)
model(batch)
