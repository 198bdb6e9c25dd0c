name: rmsprop
lr: ${by_base:0.005,${method.transformer_lr}}
decay: false
