# MULT: one base learns from random weights, under a head for each domain.
name: mult
from_source: false
recipe: mult
fixed: {from_source: false, psi: 1}
