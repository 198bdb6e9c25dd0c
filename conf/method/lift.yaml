# The default: the adapted model starts as the source model, and moves away from it.
name: lift
from_source: true
psi: ${by_base:0.6,0.15}
tuned_layers: 6
depth_decay: 0.85
transformer_lr: 0.001
word_adapter: {enabled: true}
sentence_adapter:
  kind: ${by_base:residual_bilstm,null}
head_start: true
tied_tags: true
averaging: ${by_base:0.99,0.0}
mention_replacement: ${by_base:0.5,0.8}
recasing: ${by_base:0.15,0.0}
final_fit: ${by_base:true,false}
fixed: {from_source: true}
