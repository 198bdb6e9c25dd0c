# ${by_base:A,B}, here and in any file, is B if the run's base is a transformer, and otherwise A.
has_transformer: ${by_base:false,true}
data:
  batch_size: ${by_base:32,16}
optim:
  warmup: ${by_base:0.0,0.1}
