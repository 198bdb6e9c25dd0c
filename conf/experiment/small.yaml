defaults: [shared/lift, _self_]

title: "300 labelled sentences and no dev file"
settings: ["${presets.vectors}", data.sentences=300, data.dev=null]
columns:
  - {name: BC2GM, settings: [data=bc2gm]}
  - {name: BTC, settings: [data=btc]}
rows:
  - {name: scratch, settings: [method=scratch]}
  - {name: init_finetune, settings: [method=init_finetune]}
  - {name: lift without the final fit, settings: [method=lift, method.final_fit=false]}
  - {name: lift, settings: [method=lift]}
