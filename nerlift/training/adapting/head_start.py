"""A new head's first weights, from how the source's tags co-occur with the target's."""

from collections.abc import Sequence

import torch
from torch.nn.functional import one_hot

from nerlift.nn.network import Network
from nerlift.nn.text import Text
from nerlift.text.sentence import Sentence

_BATCH = 256
# The source calls many of the target's entities O, and an entity tag that copied O would never win.
_WEIGHT_OF_O = 0.1
_SMALLEST_SHARE = 0.02


@torch.no_grad()
def start_head(network: Network, source: Network, train: Sequence[Sentence]) -> None:
    """Make each target tag the mix of the source's tags that the source gives its tokens."""
    old, new = source.eval().head, network.eval().head
    together = torch.zeros(len(new.crf.tags), len(old.crf.tags))
    train = train[:: -(-len(train) // source.base.defaults.head_start_sentences)]
    batches = [train[start : start + _BATCH] for start in range(0, len(train), _BATCH)]
    for batch in batches:
        states, lengths = source(Text.of(batch))
        gold = new.crf.tags.encode([sentence.spans for sentence in batch], lengths.tolist())
        scores = old(states, lengths)
        found = [prediction.spans for prediction in old.crf.decode(scores, lengths)]
        said = one_hot(torch.from_numpy(old.crf.tags.encode(found, lengths.tolist())), len(old.crf.tags))
        together.index_add_(0, torch.from_numpy(gold), said.float())
    counts = together.sum(1)
    together[1:, 0] *= _WEIGHT_OF_O
    mix = together / together.sum(1, keepdim=True).clamp_min(1e-6)
    # Tags that draw on the same source tag divide its probability by how common each is.
    share = (counts / (counts @ mix @ mix.T).clamp_min(1e-6)).clamp(_SMALLEST_SHARE, 1)
    weight = old.weight() @ mix.T
    if network.width != source.width:
        text = Text.of(batches[0])
        states = network(text)[0]
        ridge = 1e-3 * len(states) * torch.eye(network.width)
        weight = torch.linalg.solve(states.T @ states + ridge, states.T @ source(text)[0] @ weight)
    new.start_from(weight)
    new.scores.bias.copy_(mix @ old.scores.bias + share.log())
    # Where types share their transitions, a row stands for several tags.
    old_rows, new_rows = (one_hot(head.crf.rows_of_tags()).float() for head in (old, new))
    mix = (new_rows / new_rows.sum(0)).T @ mix @ old_rows
    new.crf.transitions.copy_(mix @ old.crf.transitions @ mix.T)
    network.train()
