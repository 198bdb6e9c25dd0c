defaults: [shared/lift, _self_]

title: "lift and training from scratch, with default settings"
rows:
  - {name: scratch, settings: [method=scratch]}
  - {name: lift, settings: [method=lift]}
