# The default: the adapted model starts as the source model, and moves away from it.
name: lift
from_source: true
recipe: lift
word_adapter: {enabled: true}
fixed: {from_source: true}
