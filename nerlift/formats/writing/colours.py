"""One colour for each entity type, on every page and plot of a model."""

from collections.abc import Iterable
from colorsys import hls_to_rgb


def colour_numbers(labels: Iterable[str], others: Iterable[str] = ()) -> dict[str, int]:
    """Number the model's `labels`, and then any `others`, so that a file's types move none of the model's."""
    return {label: number for number, label in enumerate(dict.fromkeys([*labels, *sorted(others)]))}


def colour(number: int, is_line: bool = False) -> str:
    """Return a pale colour to stand behind text, or a dark one of the same hue."""
    # Steps of the golden angle keep hues apart. They come close again after eight, so the shade changes.
    lightness = (0.85, 0.76, 0.92)[number // 8 % 3] - 0.43 * is_line
    channels = hls_to_rgb((45 + 137.5 * number) % 360 / 360, lightness, 0.85)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
