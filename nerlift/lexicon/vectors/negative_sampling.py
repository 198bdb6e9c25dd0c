"""Skip-gram's updates (Mikolov et al., 2013), each followed by the pull of Yang, Lu & Zheng (2017)."""

import numpy as np

from nerlift.jit import jit

END = -1
NEGATIVES = 5


@jit(fastmath=True)
def update(
    text: np.ndarray,
    table: np.ndarray,
    outputs: np.ndarray,
    anchors: np.ndarray,
    weights: np.ndarray,
    noise: np.ndarray,
    window: int,
    rate: float,
    random: np.random.Generator,
) -> None:
    """Train on `text`, which is rows of `table` and the `END` of each document.

    A word is pulled to its row of `anchors` by its weight. Negatives are drawn from `noise`.
    """
    width = table.shape[1]
    change, document = np.empty(width, np.float32), np.cumsum(text == END)
    for place, centre in enumerate(text):
        reach = 1 + int(random.random() * window)
        for near in range(max(0, place - reach), min(len(text), place + reach + 1)):
            word = text[near]
            if near == place or min(word, centre) == END or document[near] != document[place]:
                continue
            change[:] = 0
            for draw in range(1 + NEGATIVES):
                other = noise[int(random.random() * len(noise))] if draw else centre
                if draw and other == centre:
                    continue
                score = np.float32(0)
                for i in range(width):
                    score += table[word, i] * outputs[other, i]
                step = np.float32(rate * ((draw == 0) - 1 / (1 + np.exp(np.minimum(-score, 30)))))
                for i in range(width):
                    change[i] += step * outputs[other, i]
                    outputs[other, i] += step * table[word, i]
            for i in range(width):
                table[word, i] += change[i]
            pull = np.float32(rate * weights[word])
            if pull > 0:
                for i in range(width):
                    table[word, i] += pull * (anchors[word, i] - table[word, i])
