title: "lift from a transformer"
options:
  tagger: dslim/bert-base-NER
  encoder: FacebookAI/roberta-base
  source: conll2003
settings: [method=lift]
columns:
  - {name: AI, settings: [data=crossner/ai]}
  - {name: literature, settings: [data=crossner/literature]}
  - {name: music, settings: [data=crossner/music]}
  - {name: politics, settings: [data=crossner/politics]}
  - {name: science, settings: [data=crossner/science]}
  - {name: WNUT17, settings: [data=wnut17]}
rows:
  - name: the hub tagger
    settings: ["source.model=${options.tagger}", method.tuned_layers=6]
    only: [AI, literature, music, politics, science]
  - name: the bare encoder
    settings: ["source.model=${options.encoder}", method.tuned_layers=6]
    only: [WNUT17]
  - name: the bare encoder, all layers
    settings: ["source.model=${options.encoder}", method.tuned_layers=all]
    only: [WNUT17]
  - name: the encoder trained on news, all layers
    settings: [method.tuned_layers=all]
    source: ["data=${options.source}", model=transformer, "model.encoder=${options.encoder}", data.batch_size=32]
