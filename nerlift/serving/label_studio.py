"""Label Studio's ML-backend protocol: which field of a task to tag, and how to name what is found."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

from nerlift.errors import NerliftError
from nerlift.formats.writing.label_studio import CONTROL, TEXT, prediction
from nerlift.tagging.prediction import Tagged
from nerlift.text.entity_types import type_key


class Project(NamedTuple):
    """A labelling setup's text, and for each of the model's types that it has, the control and the label."""

    field: str
    text_name: str
    labels: Mapping[str, tuple[str, str]]

    def text_of(self, task: Any) -> str:
        value = task.get("data") if isinstance(task, dict) else None
        # Label Studio files a plain text under this name until the project has a setup.
        if isinstance(value, dict) and self.field not in value and "$undefined$" in value:
            return str(value["$undefined$"])
        for key in [self.field] if isinstance(value, dict) and self.field in value else self.field.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if not isinstance(value, str | int | float):
            raise NerliftError(f"A task has no text in data.{self.field}. Check the labelling setup.")
        return str(value)

    def prediction(self, tagged: Tagged, number: int, version: str) -> dict[str, Any]:
        entities = [entity for entity in tagged.entities if entity.label in self.labels]
        return prediction(entities, tagged.confidence, number, version, self.text_name, self.labels)


def project_of(config: str | None, types: Sequence[str]) -> Project:
    """With no setup, take that of Label Studio's own template for named entities."""
    if not config:
        return Project(TEXT, TEXT, {label: (CONTROL, label) for label in types})
    try:
        root = ElementTree.fromstring(config)
    except ElementTree.ParseError, ValueError:
        raise NerliftError("The labelling setup is not valid XML. Save it again in Label Studio.") from None
    for text in root.iter("Text"):
        controls = [each for each in root.iter("Labels") if each.get("toName") == text.get("name")]
        if not controls:
            continue
        if text.get("valueType", "").lower() == "url":
            raise NerliftError(
                'nerlift fetches no address. Import the texts themselves, with no valueType="url".'
            )
        known = {
            type_key(name.strip()): (control.get("name", ""), label.get("alias") or label.get("value", ""))
            for control in controls
            for label in control.iter("Label")
            for name in (
                label.get("value", ""),
                label.get("alias", ""),
                *label.get("predicted_values", "").split(","),
            )
        }
        labels = {label: known[type_key(label)] for label in types if type_key(label) in known}
        for control in controls:
            if control.get("value", "").startswith("$"):  # Each task brings its own labels.
                labels = {label: (control.get("name", ""), label) for label in types} | labels
        if not labels:
            raise NerliftError(f"The labelling setup has none of the model's types: {', '.join(types[:20])}.")
        return Project(text.get("value", "").removeprefix("$"), text.get("name", ""), labels)
    raise NerliftError("The labelling setup needs a <Text>, and <Labels> whose toName is that text.")
