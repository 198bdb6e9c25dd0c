defaults:
  - settings
  - data: files
  - embeddings: auto
  - gazetteer: none
  - method: scratch
  - optim: adam
  - trainer: auto
  - logger: csv
  - model: bilstm
  - _self_
  - optional experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

out: runs/${now:%Y-%m-%d_%H-%M-%S}

# Hydra would write its own files before a run could refuse its folder.
hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${out}/.sweeps/${now:%Y-%m-%d_%H-%M-%S_%f}
    subdir: .
  job:
    chdir: false
  callbacks:
    sweep:
      _target_: nerlift.experiments.sweeps.Sweep
