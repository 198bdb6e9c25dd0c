# The default: the adapted model starts as the source model, and moves away from it.
name: lift
from_source: true
psi: ${by_base:0.6,0.1}
tuned_layers: 6
depth_decay: 0.9
transformer_lr: 0.001
word_adapter: {enabled: true}
sentence_adapter:
  kind: ${by_base:residual_bilstm,null}
output_adapter:
  kind: ${by_base:residual_bilstm,null}
head_start: true
averaging: 0.99
mention_replacement: 0.5
recasing: 0.15
final_fit: true
fixed: {from_source: true}
