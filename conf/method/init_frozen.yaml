# INIT-Frozen: only the new head learns.
name: init_frozen
from_source: true
psi: 0
per_base:
  transformer: {lr: 0.001}
fixed: {from_source: true, psi: 0, lam: 0}
