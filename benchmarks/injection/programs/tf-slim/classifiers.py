import tensorflow as tf
from tf_slim.nets import alexnet, resnet_v2

images = tf.placeholder(tf.float32, [2, 224, 224, 3])
small, _ = alexnet.alexnet_v2(images, 10)
blocks = [
    resnet_v2.resnet_v2_block("block1", 4, 2, 2),
    resnet_v2.resnet_v2_block("block2", 8, 2, 1),
]
train_logits, _ = resnet_v2.resnet_v2(images, blocks, 10, scope="resnet")
test_logits, _ = resnet_v2.resnet_v2(images, blocks, 10, False, reuse=True, scope="resnet")
