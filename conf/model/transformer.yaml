# A pretrained encoder, from the hub or a folder, under a new CRF. model.encoder names it.
kind: transformer
