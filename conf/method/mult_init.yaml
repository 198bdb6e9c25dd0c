# MULT+INIT: MULT, starting from the source model.
name: mult_init
from_source: true
recipe: mult
fixed: {from_source: true, psi: 1}
