"""Small open language models, under several prompts each, judge sentences that people labelled.

It needs packages that the book does not, so run it in an environment of its own:

    pip install -r requirements.txt torch==2.16.0 transformers
    NLTK_DATA=<see corpora.py> python -m tools.bench judges

The votes go to `nbcode.data.judges`, and no text is kept. Each judge is saved, so a stopped run
resumes. The arithmetic is in bfloat16, so a few close votes may differ on another processor.
"""

import hashlib
import json
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
import transformers
from tqdm import tqdm

from nbcode.data import judges
from tools.bench import corpora

SENTENCES = {"polarity": 800, "subjectivity": 600}
BATCH = 20
SAVED = Path(".cache") / "judges"
MODELS = {
    "distilbert": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "t5-small": "google/flan-t5-small",
    "t5-base": "google/flan-t5-base",
    "bart": "facebook/bart-large-mnli",
}


class Prompt(NamedTuple):
    """A question about a sentence, or a claim that it may entail, and the answers compared."""

    text: str
    no: str
    yes: str


def _claims(*claims: str) -> list[Prompt]:
    return [Prompt(claim, "contradiction", "entailment") for claim in claims]


POLARITY = [
    Prompt("Review: {}\nIs this review positive or negative?", "negative", "positive"),
    Prompt("{}\nWould the writer recommend the film? Answer yes or no.", "no", "yes"),
    Prompt("A critic wrote: {}\nDid the critic find the film good or bad?", "bad", "good"),
]
SUBJECTIVITY = [
    Prompt("Sentence: {}\nIs this sentence from a film's plot or a review?", "plot", "review"),
    Prompt("{}\nIs the writer giving an opinion of a film? Answer yes or no.", "no", "yes"),
    Prompt("Someone wrote: {}\nIs this a story or an opinion?", "story", "opinion"),
]
PROMPTS = {
    ("distilbert", "polarity"): [Prompt("{}", "NEGATIVE", "POSITIVE")],
    ("t5-small", "polarity"): POLARITY,
    ("t5-small", "subjectivity"): SUBJECTIVITY,
    ("t5-base", "polarity"): POLARITY,
    ("t5-base", "subjectivity"): SUBJECTIVITY,
    ("bart", "polarity"): _claims("This review is positive.", "The film is worth seeing."),
    ("bart", "subjectivity"): _claims("This is a review.", "The writer judges a film."),
}


def measure() -> list[dict[str, Any]]:
    torch.set_num_threads(1)
    sentences = {task: _sentences(task) for task in SENTENCES}
    tables = {task: found.drop(columns="text") for task, found in sentences.items()}
    rows = []
    for model, task, judge, prompt in tqdm(list(_seats())):
        saved = _saved_margins(MODELS[model], prompt, sentences[task].text.tolist())
        tables[task][judge] = saved["margins"]
        rows.append(
            {"task": task, "judge": judge, "model": MODELS[model], "prompt": prompt.text}
            | {"no": prompt.no, "yes": prompt.yes, "cpu_seconds": saved["cpu_seconds"]}
            | {package: version(package) for package in ("torch", "transformers")}
        )
    for task, table in tables.items():
        table.to_csv(
            judges.get_margins_path(task), index=False, float_format="%.3g", lineterminator="\n"
        )
    return rows


def _seats() -> Iterator[tuple[str, str, str, Prompt]]:
    for (model, task), prompts in PROMPTS.items():
        for number, prompt in enumerate(prompts, start=1):
            yield model, task, f"{model} {number}", prompt


def _sentences(task: str) -> pd.DataFrame:
    """As many sentences of each class, shuffled. `line` counts from 0 in its class's file."""
    random, parts = np.random.default_rng(0), []
    for label, lines in zip(judges.CLASSES[task], corpora.read(task), strict=True):
        chosen = random.choice(len(lines), SENTENCES[task] // 2, replace=False)
        text = [lines[line] for line in chosen]
        parts.append(pd.DataFrame({"line": chosen, "label": label, "text": text}))
    return pd.concat(parts).sample(frac=1, random_state=random, ignore_index=True)


def _saved_margins(model: str, prompt: Prompt, sentences: list[str]) -> dict[str, Any]:
    digest = hashlib.sha256(json.dumps([model, prompt, sentences]).encode()).hexdigest()
    file = SAVED / f"{digest[:16]}.json"
    if not file.exists():
        start = time.process_time()
        margins = _margins(model, prompt, sentences)
        SAVED.mkdir(parents=True, exist_ok=True)
        seconds = round(time.process_time() - start, 1)
        file.write_text(json.dumps({"margins": margins, "cpu_seconds": seconds}))
    return json.loads(file.read_text())


@torch.inference_mode()
def _margins(name: str, prompt: Prompt, sentences: list[str]) -> list[float]:
    """For each sentence, the logit of the answer `yes` less that of the answer `no`."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    if writes := "t5" in name:
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.bfloat16)
        no, yes = (tokenizer.encode(word)[0] for word in (prompt.no, prompt.yes))
        # In bfloat16 two large logits would often tie.
        model.lm_head.float().register_forward_pre_hook(lambda _, given: given[0].float())
    else:
        load = transformers.AutoModelForSequenceClassification.from_pretrained
        model = load(name, dtype=torch.bfloat16)
        no, yes = (model.config.label2id[word] for word in (prompt.no, prompt.yes))

    asked = [prompt.text.format(s) if "{}" in prompt.text else (s, prompt.text) for s in sentences]
    by_length = np.argsort([len(tokens) for tokens in tokenizer(asked).input_ids], kind="stable")
    margins = np.empty(len(asked))
    for rows in np.array_split(by_length, len(asked) // BATCH):
        batch = tokenizer([asked[row] for row in rows], padding=True, return_tensors="pt")
        if writes:
            batch["decoder_input_ids"] = torch.full((len(rows), 1), tokenizer.pad_token_id)
        logits = model(**batch).logits.float().reshape(len(rows), -1)
        margins[rows] = (logits[:, yes] - logits[:, no]).numpy()
    return margins.tolist()
