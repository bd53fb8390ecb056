import tensorflow as tf
from tf_slim.nets import inception_v1

images = tf.placeholder(tf.float32, [2, 224, 224, 3])
train_logits, _ = inception_v1.inception_v1(images, 10)
test_logits, _ = inception_v1.inception_v1(images, 10, is_training=False, reuse=True)
