# A pretrained encoder of the BERT family, from the hub or a folder, under a new CRF.
kind: transformer
encoder: FacebookAI/roberta-base
dropout: 0.1
