name: adam
lr: ${by_base:0.004,${method.transformer_lr}}
