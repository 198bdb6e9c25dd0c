name: rmsprop
decay: false
per_base:
  bilstm: {lr: 0.005}
