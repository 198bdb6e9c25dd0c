# One CUDA GPU if there is one. Any argument of Lightning's Trainer can be set as trainer.NAME.
accelerator: auto
devices: 1
# null: chosen from the number of training sentences.
max_epochs: null
check_val_every_n_epoch: auto
# auto: bf16-mixed for a transformer, on a device that multiplies bfloat16 in hardware. Otherwise 32.
precision: auto
