defaults: [shared/lift, _self_]

title: "lift with one part changed, on dev"
settings: ["${presets.vectors}", method=lift, data.test=null]
rows:
  - {name: lift}
  - {name: no recasing, settings: [method.recasing=0]}
  - {name: a lower psi for the spellings, settings: ["method.psi={chars:0.1,encoder:0.6}"]}
  - {name: no averaging, settings: [method.averaging=0]}
  - {name: an output adapter too, settings: [method.output_adapter=residual_bilstm]}
  - {name: no head start, settings: [method.head_start=false]}
  - {name: no tied tags, settings: [method.tied_tags=false]}
  - {name: no mention replacement, settings: [method.mention_replacement=0]}
  - {name: no sentence adapter, settings: [method.sentence_adapter=null]}
  - {name: a convolutional sentence adapter, settings: [method.sentence_adapter=residual_conv]}
