defaults:
  - settings
  - by_base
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
  help:
    template: |
      Usage: nerlift ${hydra.job.config_name} [-m] KEY=VALUE ...

        nerlift train data=conll2003 out=runs/news
        nerlift adapt source.model=runs/news/model data.train=mine.conll out=runs/mine
        nerlift adapt -m source.model=runs/news/model data=wnut16 method.psi=0.3,0.6 seed=0,1,2 out=runs/psi

      With -m, a value with commas is a list, and every combination runs.

      Choices (GROUP=NAME, as in data=crossner/ai; experiments run with `nerlift reproduce NAME`):

      $APP_CONFIG_GROUPS
      Settings (SECTION.KEY=VALUE):

      $CONFIG
