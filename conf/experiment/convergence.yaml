title: "Lin & Lu, on the schedule of their code, from a source with many types"
options:
  source: fewnerd
  target: ritter
  general: spacy
  general_path: null
  psi: 0.2,0.6,1.0
  # The authors stop after 5 epochs with no gain, which cuts off a method that starts slowly.
  patience: 10
presets:
  authors:
    - embeddings=${options.general}
    - embeddings.path=${options.general_path}
    - embeddings.dim=100
    - data.batch_size=10
    - optim.lr=0.001
    - optim.decay=false
    - model.dropout=0.5
    - model.word_dropout=0.0
    - model.grouped_letters=false
    - trainer.check_val_every_n_epoch=1
settings:
  - data=${options.target}
  - ${presets.authors}
  - trainer.max_epochs=50
  - optim.patience=${options.patience}
source:
  - data=${options.source}
  - ${presets.authors}
  - [data.batch_size=32, optim.lr=0.003, optim.decay=true, trainer.max_epochs=10]
rows:
  - {name: in-domain, settings: [method=scratch], paper: 63.37}
  - {name: INIT-FineTune, settings: [method=init_finetune], paper: 63.78}
  - {name: MULT+INIT, settings: [method=mult_init, method.lam=0.3], paper: 64.81}
  - {name: Lin & Lu, settings: [method=lin_lu, "method.psi=${options.psi}"], paper: 65.33}
  # The rest look for the cause.
  - {name: w/o sentence adapter, like: Lin & Lu, settings: [method.sentence_adapter=null]}
  - {name: dropout before the sentence adapter, like: Lin & Lu, settings: [method.sentence_adapter.dropout=0.5]}
  - name: adapters that start as the identity
    like: Lin & Lu
    settings: [method.sentence_adapter=residual_bilstm, method.output_adapter=residual_bilstm]
