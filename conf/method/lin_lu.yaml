# Lin & Lu (2018), as the paper has it.
name: lin_lu
from_source: true
per_base:
  bilstm: {psi: 0.6}
  transformer: {psi: 0.05, lr: 0.001}
word_adapter: {enabled: true, orthogonal: false, confidence: true}
sentence_adapter: {kind: bilstm, scale: 1.0}
output_adapter: {kind: bilstm, scale: 0.5}
fixed: {from_source: true}
