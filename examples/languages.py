"""Which language is this? flan-t5 answers for a legal text, and then for an old translation."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.decomposition import PCA

MODEL = "google/flan-t5-small"
TEXTS = {
    "English": ("eng", "english-kjv"),
    "French": ("fra", "french"),
    "German": ("deu", "german"),
    "Swedish": ("swe", "swedish"),
}
"""Each language's Universal Declaration of Human Rights, and its Book of Genesis."""
PROMPT = 'In which language is the text "{}"?\nOPTIONS:\n- English\n- French\n- German\n- Swedish'
WORDS, FEATURES, CASES = 4, 32, 60
PASSAGES = {"source_val": 200, "target": 300}
"""For each language."""


def make_languages(corpora: Path) -> dict[str, Any]:
    """Return the demo's arrays. `corpora` is the `corpora` folder of NLTK's data."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer, model = (
        each.from_pretrained(MODEL) for each in (AutoTokenizer, AutoModelForSeq2SeqLM)
    )
    generator, arrays = np.random.default_rng(0), dict[str, Any]()
    for side, (split, count) in enumerate(PASSAGES.items()):
        every = [generator.permutation(_passages(corpora, side, f[side])) for f in TEXTS.values()]
        order = generator.permutation(count * len(TEXTS))
        texts = np.concatenate([passages[:count] for passages in every])[order]
        batches = [
            _generate(tokenizer, model, texts[at : at + 50]) for at in range(0, len(texts), 50)
        ]
        for name, parts in zip(
            ("predictions", "confidences", "features"), zip(*batches, strict=True), strict=True
        ):
            arrays[f"{split}_{name}"] = np.concatenate(parts)
        arrays[f"{split}_labels"] = np.repeat(list(TEXTS), count)[order]
        arrays["texts" if side else "source_val_cases"] = texts if side else texts[:CASES]
    axes = PCA(FEATURES, svd_solver="full").fit(arrays["source_val_features"])
    return arrays | {f"{s}_features": axes.transform(arrays[f"{s}_features"]) for s in PASSAGES}


def _passages(corpora: Path, side: int, stem: str) -> list[str]:
    folder, encoding = (("udhr2", "utf-8"), ("genesis", "latin-1"))[side]
    text = (corpora / folder / f"{stem}.txt").read_text(encoding=encoding)
    words = [word for word in text.split() if word.isprintable()]
    starts = range(0, len(words) - WORDS, WORDS)
    return list(dict.fromkeys(" ".join(words[start : start + WORDS]) for start in starts))


def _generate(tokenizer: Any, model: Any, texts: Any) -> tuple[Any, Any, Any]:
    """Return the answers, each one's log-probability, and the mean of the encoder's states."""
    inputs = tokenizer([PROMPT.format(text) for text in texts], return_tensors="pt", padding=True)
    output = model.generate(
        **inputs, max_new_tokens=4, output_scores=True, return_dict_in_generate=True
    )
    logs = model.compute_transition_scores(output.sequences, output.scores, normalize_logits=True)
    logs[output.sequences[:, 1:] == tokenizer.pad_token_id] = 0
    mask = inputs["attention_mask"][..., None]
    with torch.no_grad():
        states = (model.get_encoder()(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)
    answers = tokenizer.batch_decode(output.sequences, skip_special_tokens=True)
    return np.array(answers), logs.sum(dim=1).numpy(), states.numpy()
