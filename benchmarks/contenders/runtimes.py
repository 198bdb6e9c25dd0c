"""A hub tagger on ONNX Runtime and on OpenVINO, in batches of like length."""

import warnings

import numpy as np
import torch
import transformers

from nerlift.text.schemes import spans_from_tags

BATCH = 16


def runtimes(name, folder):
    """Return functions from lists of words to their spans. OpenVINO is left out if it is not installed."""
    import onnxruntime

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForTokenClassification.from_pretrained(name, attn_implementation="eager")
    example, path = (
        tokenizer(["One", "and one more"], padding=True, return_tensors="pt"),
        f"{folder}/peer.onnx",
    )
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model.eval(),
            (example.input_ids, example.attention_mask),
            path,
            input_names=["pieces", "mask"],
            dynamic_axes={name: {0: "sentence", 1: "piece"} for name in ("pieces", "mask")},
            dynamo=False,
        )
    names = model.config.id2label

    def tagger(run):
        def tag(sentences):
            sizes = [*map(len, tokenizer(sentences, is_split_into_words=True).input_ids)]
            order, found = np.argsort(sizes), {}
            for chosen in np.split(order, range(BATCH, len(order), BATCH)):
                words = [sentences[number] for number in chosen]
                batch = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="np")
                best = run({"pieces": batch.input_ids, "mask": batch.attention_mask})[0].argmax(2)
                for row, number in enumerate(chosen):
                    firsts = (batch.word_to_tokens(row, word).start for word in range(len(words[row])))
                    found[number] = spans_from_tags(names[best[row, first]] for first in firsts)
            return [found[number] for number in range(len(sentences))]

        return tag

    session = onnxruntime.InferenceSession(path)
    taggers = {"ONNX Runtime": tagger(lambda inputs: session.run(None, inputs))}
    try:
        import openvino
    except ImportError:
        return taggers
    # By default it rounds to bfloat16 where the processor has that.
    for title, options in (
        ("OpenVINO", {"INFERENCE_PRECISION_HINT": "f32"}),
        ("OpenVINO, its own precision", {}),
    ):
        taggers[title] = tagger(openvino.compile_model(path, "CPU", options))
    return taggers
