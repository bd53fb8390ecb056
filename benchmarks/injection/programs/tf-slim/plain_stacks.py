import tensorflow as tf
from tf_slim.nets import overfeat, vgg

images = tf.placeholder(tf.float32, [2, 231, 231, 3])
deep, _ = vgg.vgg_a(images, 10, spatial_squeeze=False)
wide, _ = overfeat.overfeat(images, 10)
