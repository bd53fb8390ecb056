"""tensorpack's layers, whose first argument names their scope."""

PACKAGE = "tensorpack"

# The variables that a layer makes whatever its options, which `argscope` may set from afar.
LAYERS = {
    **dict.fromkeys(("Conv2D", "Conv2DTranspose", "Deconv2D", "FullyConnected"), ("W",)),
    "BatchNorm": ("mean/EMA", "variance/EMA"),
}
REGISTER, AUTO_REUSE, CHAIN = "layer_register", "auto_reuse_variable_scope", "LinearWrap"
ARG_SCOPE, TOWER = "argscope", "TowerContext"
EXPORTS = (*LAYERS, REGISTER, CHAIN, ARG_SCOPE, TOWER)  # by `from tensorpack import *`
