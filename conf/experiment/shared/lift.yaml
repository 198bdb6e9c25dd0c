# @package _global_
# What lift's experiments share: a CoNLL-2003 source, one set of vectors, and eight targets.
options:
  source: conll2003
  # The vectors, as `embeddings` and `embeddings.path` name them.
  general: spacy
  general_path: null
presets:
  vectors: ["embeddings=${options.general}", "embeddings.path=${options.general_path}"]
settings: ["${presets.vectors}"]
source: ["data=${options.source}", "${presets.vectors}"]
columns:
  - {name: Ritter, settings: [data=ritter]}
  - {name: WNUT16, settings: [data=wnut16]}
  - {name: WNUT17, settings: [data=wnut17]}
  - {name: AI, settings: [data=crossner/ai]}
  - {name: literature, settings: [data=crossner/literature]}
  - {name: music, settings: [data=crossner/music]}
  - {name: politics, settings: [data=crossner/politics]}
  - {name: science, settings: [data=crossner/science]}
