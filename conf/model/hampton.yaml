# @package _global_
# Hampton et al. (2017), with the paper's way of training it.
defaults:
  - override /optim: rmsprop

model:
  kind: hampton
data:
  batch_size: 64
trainer:
  max_epochs: 5
