"""The model card."""

import re

from nerlift.nn.network import SLOTS
from nerlift.tagging.model import Model

FORMAT_1_DISCLOSURE = (
    "The model holds words of its training text, a hash of each training sentence, and any gazetteer in full."
)

_TEMPLATE = """\
---
library_name: nerlift
pipeline_tag: token-classification
---

# A named-entity tagger

| | |
|---|---|
{rows}

```python
import nerlift

tagger = nerlift.load("path/to/this/folder")
tagger.tag(["Some text to tag."])
```

{disclosure}
"""


def model_card(model: Model) -> str:
    description, vectors = model.network.describe(), model.network.base.vectors
    facts = {
        "Types": ", ".join(model.labels),
        "Base": description["kind"],
        **({"Encoder": description["base"]["encoder"]} if "encoder" in description["base"] else {}),
        **({"Vectors": vectors.name} if vectors else {}),
        **{
            slot.replace("_", " ").capitalize(): description[slot]["kind"]
            for slot in SLOTS
            if description[slot]
        },
        **model.notes,
    }
    return _TEMPLATE.format(
        rows="\n".join(f"| {_text(name)} | {_text(fact)} |" for name, fact in facts.items()),
        disclosure=disclosure(model),
    )


def disclosure(model: Model) -> str:
    """Say which of the user's words the model needs, and so holds."""
    networks = [part.network for part in model.parts]
    held = ["a sorted vocabulary from its training text"] * any(n.base.has_own_vocabulary for n in networks)
    held += ["its gazetteer in full"] * any(network.gazetteer for network in networks)
    if not held:
        return "The model holds no text that it was trained on."
    return f"The model holds {' and '.join(held)}, and no other text that it was trained on."


def card_for_hub(card: str, repository: str) -> str:
    """Point the card's example at the repository. Whatever its owner has added stays."""
    return re.sub(r'(?<=^tagger = nerlift\.load\(")[^"\n]*', repository, card, count=1, flags=re.MULTILINE)


def _text(value: object) -> str:
    """Keep users' labels and names from being read as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&~:@$]", r"\\\g<0>", " ".join(str(value).split()))
