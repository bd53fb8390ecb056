import mxnet as mx
from gluoncv.model_zoo.densenet import DenseNet
from gluoncv.model_zoo.inception import Inception3
from gluoncv.model_zoo.mobilenet import MobileNetV2
from gluoncv.model_zoo.resnet import BasicBlockV1, ResNetV1

data = mx.sym.Variable("data")
models = [
    ResNetV1(BasicBlockV1, [1, 1, 1], [4, 4, 8, 16]),
    DenseNet(4, 4, [1, 1]),
    MobileNetV2(0.25),
    Inception3(),
]
parameters = [model.collect_params() for model in models]
net = mx.sym.Group([model(data) for model in models])
