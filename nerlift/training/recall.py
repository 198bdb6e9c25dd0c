"""A bonus for each entity, chosen on dev. A tagger that meets mostly unseen names finds too few of them."""

import logging
from collections.abc import Sequence

import torch

from nerlift.corpus.scoring import count_spans, scores_from_counts
from nerlift.corpus.sentence import Sentence
from nerlift.nn.calibration import fit_calibration
from nerlift.nn.network import Network
from nerlift.nn.text import Text
from nerlift.training.data import EVALUATION_BATCH

log = logging.getLogger(__name__)

BONUSES = (0.0, 1.0, 2.0, 3.0)
# A smaller gain, or one on fewer entities, is too often chance.
LEAST_GAIN, FEWEST_ENTITIES = 0.005, 300


@torch.no_grad()
def boost_recall(network: Network, dev: Sequence[Sentence]) -> float:
    """Add to the head the bonus that clearly raises dev F1 most, if any does, and calibrate it again."""
    gold, head = [sentence.spans for sentence in dev], network.eval().head
    if sum(map(len, gold)) < FEWEST_ENTITIES:
        return 0.0
    opens = torch.from_numpy(head.crf.tags.opens).to(head.scores.bias)
    found: dict[float, list] = {bonus: [] for bonus in BONUSES}
    for start in range(0, len(dev), EVALUATION_BATCH):
        states, lengths = network(Text.of(dev[start : start + EVALUATION_BATCH]))
        for bonus, predictions in found.items():
            predictions += head.crf.decode(head(states, lengths) + bonus * opens, lengths)
    f1 = {b: scores_from_counts(count_spans(gold, [each.spans for each in found[b]]))["f1"] for b in BONUSES}
    bonus = max(BONUSES, key=f1.__getitem__)
    if f1[bonus] < f1[0] + LEAST_GAIN:
        return 0.0
    log.info("A bonus of %g an entity raises dev F1 from %.2f to %.2f.", bonus, 100 * f1[0], 100 * f1[bonus])
    head.add_bonus(bonus)
    scores = [score for each in found[bonus] for score in each.scores]
    is_right = [span in known for each, known in zip(found[bonus], gold, strict=True) for span in each.spans]
    head.calibration.copy_(torch.tensor(fit_calibration(scores, is_right)))
    return bonus
