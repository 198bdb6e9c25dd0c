"""The transformers library's fine-tuning example, as a plain loop. It takes MODEL TRAIN TEST SEED EPOCHS.

It prints the test F1 after the last epoch, and spends no time on dev or on saving.
"""

import sys

import torch
import transformers
from torch.utils.data import DataLoader

from nerlift import read_corpus
from nerlift.nn.precision import bfloat16_products
from nerlift.text.schemes import spans_from_tags, tags_from_spans
from nerlift.text.scoring.counts import count_spans, scores_from_counts
from nerlift.text.segmenting.pieces import training_sentences

BATCH, RATE = 8, 5e-5
IGNORED = -100

name, epochs = sys.argv[1], int(sys.argv[5])
train, test = (training_sentences(read_corpus(path)) for path in sys.argv[2:4])
transformers.set_seed(int(sys.argv[4]))
types = sorted({span.label for sentence in train + test for span in sentence.spans})
tags = ["O", *(f"{prefix}-{label}" for label in types for prefix in "BI")]
tokenizer = transformers.AutoTokenizer.from_pretrained(name, add_prefix_space=True)
model = transformers.AutoModelForTokenClassification.from_pretrained(
    name, id2label=dict(enumerate(tags)), ignore_mismatched_sizes=True
)


def encoded(sentences):
    words = [list(sentence.tokens) for sentence in sentences]
    batch = tokenizer(words, is_split_into_words=True, padding=True, truncation=True, return_tensors="pt")
    labels = torch.full_like(batch["input_ids"], IGNORED)
    for row, sentence in enumerate(sentences):
        for word, tag in enumerate(tags_from_spans(sentence.spans, len(sentence))):
            labels[row, batch.word_to_tokens(row, word).start] = tags.index(tag)
    return {**batch, "labels": labels}


batches = DataLoader(train, BATCH, shuffle=True, collate_fn=encoded)
optimiser = torch.optim.AdamW(model.parameters(), RATE, weight_decay=0, fused=True)
schedule = transformers.get_linear_schedule_with_warmup(optimiser, 0, epochs * len(batches))
model.train()
for _ in range(epochs):
    for batch in batches:
        with bfloat16_products(model):
            loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()

model.eval()
found, test = [], sorted(test, key=len)
with torch.no_grad():
    for batch in DataLoader(test, BATCH, collate_fn=encoded):
        for best, labels in zip(model(**batch).logits.argmax(2), batch["labels"], strict=True):
            found.append(spans_from_tags(tags[tag] for tag in best[labels != IGNORED]))
print(scores_from_counts(count_spans([sentence.spans for sentence in test], found))["f1"])
