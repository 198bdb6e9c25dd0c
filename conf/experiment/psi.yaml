defaults: [shared/lift, _self_]

title: "psi=auto against the best on dev of ten values"
seeds: [0]
options:
  grid: "0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1.0"
rows:
  - {name: grid, settings: [method=lift, "method.psi=${options.grid}"]}
  - {name: auto, settings: [method=lift, method.psi=auto]}
