"""Reads SQuAD 1.1's JSON files, and checks every question."""

import hashlib
import json
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from suite.core.errors import Refusal
from suite.core.text import note, some
from suite.data.files import tree
from suite.data.files.json_files import parse_json
from suite.data.splits import SPLITS
from suite.data.squad.store import Paragraph, Question

_NAME_WORDS = {
    "train": {"train", "training"},
    "eval": {"dev", "val", "valid", "validation", "eval"},
}
# Thai, Lao, Burmese, Khmer, kana and Han.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_TYPE_NAMES = {str: "text", list: "a list", int: "a whole number"}


def read(source: Path | None, options: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Writes the training and dev files as SPLIT.jsonl. Returns facts that count questions."""
    assert source
    digest, samples = hashlib.sha256(), dict.fromkeys(SPLITS, 0)
    for split, name in _choose_files(source, options).items():
        with (directory / f"{split}.jsonl").open("wb") as file:
            for paragraph in _read_split(source, name, split, options) if name else ():
                line = f"{json.dumps(paragraph)}\n".encode()
                file.write(line)
                digest.update(split.encode() + line)
                samples[split] += len(paragraph["questions"])
        if name and not samples[split]:
            raise Refusal(f"{name} holds no questions. Is it the right file?")
    return {"digest": digest.hexdigest(), "samples": samples}


def _choose_files(source: Path, options: dict[str, Any]) -> dict[str, str | None]:
    if source.is_file() and source.name.lower().endswith((".json", ".json.gz")):
        raise Refusal(f"{source} is one file. Give the folder with the training and the dev file.")
    names = list(tree.list_names(source, lambda name: name.lower().endswith(".json")))
    listed = some(names) or "no JSON file"
    chosen: dict[str, str | None] = {}
    for split in SPLITS:
        if given := options.get(f"{split}_file"):
            given = str(given).removesuffix(".gz")
            found = [name for name in names if f"/{name}".endswith(f"/{given}")]
        else:
            found = [name for name in names if _NAME_WORDS[split] & _words(name)]
        if len(found) > 1 or (not found and (given or split == "train")):
            raise Refusal(
                f"Cannot tell which file in {source} is for {split}: it holds {listed}. "
                f"Name one with dataset.{split}_file=NAME."
            )
        chosen[split] = found[0] if found else None
    if chosen["train"] == chosen["eval"]:
        raise Refusal(
            f"{chosen['train']} would serve for both training and evaluation. Name two files with "
            "dataset.train_file and dataset.eval_file."
        )
    if others := [name for name in names if name not in chosen.values()]:
        note(f"Not read, being neither train nor dev: {some(others)}")
    return chosen


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", PurePosixPath(name).name.lower()))


def _read_split(source: Path, name: str, split: str, options: dict[str, Any]) -> list[Paragraph]:
    ((_, content),) = tree.read_files(source, name.__eq__)
    articles = _field(parse_json(name, content), "data", list, name)
    if split == "train" and options.get("train_articles"):
        articles = _titled(articles, options["train_articles"], name)
    found = list(_paragraphs(articles, name, needs_place=split == "train"))
    if split == "eval":
        _check_can_be_scored(found, name)
        found = _thinned(found, options.get("eval_one_in", 1))
    return [paragraph for paragraph in found if paragraph["questions"]]


def _field(record: Any, key: str, kind: type, where: str) -> Any:
    value = record.get(key) if isinstance(record, dict) else None
    if kind is str and key == "id" and type(value) is int:
        return str(value)
    if kind is int and (whole := re.fullmatch(r"([0-9]{1,9})(\.0)?", str(value))):
        return int(whole[1])
    if type(value) is not kind:
        raise Refusal(
            f"{where} needs '{key}' as {_TYPE_NAMES[kind]}. SQuAD's layout is data > paragraphs > "
            "context, qas > id, question, answers > text, answer_start."
        )
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise Refusal(f"{where} has half a Unicode character in '{key}'. Mend or remove it.")
    return value


def _titled(articles: list[Any], titles: list[str], name: str) -> list[Any]:
    """The articles in the order of `titles`, so any file that has them gives the same set."""
    by_title = {
        _field(article, "title", str, f"An article of {name}"): article for article in articles
    }
    if missing := [title for title in titles if title not in by_title]:
        raise Refusal(
            f"{name} lacks the article {missing[0]}, so it is not SQuAD's training file. "
            "For other questions, type dataset=squad."
        )
    return [by_title[title] for title in titles]


def _paragraphs(articles: list[Any], name: str, *, needs_place: bool) -> Iterator[Paragraph]:
    moved = 0
    for number, article in enumerate(articles, 1):
        where = f"Article {number} of {name}"
        for paragraph in _field(article, "paragraphs", list, where):
            context, questions = _field(paragraph, "context", str, where), []
            for entry in _field(paragraph, "qas", list, where):
                question = _question(entry, context, where, name)
                if not context.startswith(question["answers"][0], question["answer_at"]):
                    moved += needs_place
                    question["answer_at"] = _only_place(question, context, name, needs_place)
                questions.append(question)
            yield {"context": context, "questions": questions}
    if moved:
        note(
            f"{moved:,} answers in {name} are not at their answer_start. Each occurs once in its "
            "paragraph, and is taken from there."
        )


def _question(entry: Any, context: str, article: str, name: str) -> Question:
    id_ = _field(entry, "id", str, article)
    where = f"Question {id_} of {name}"
    if entry.get("is_impossible") is True or not _field(entry, "answers", list, where):
        raise Refusal(
            f"{where} has no answer, as in SQuAD 2.0. These workloads always answer, and are scored "
            "as SQuAD 1.1 is. Use the 1.1 files, or remove such questions."
        )
    text = _field(entry, "question", str, where)
    answers = [_field(answer, "text", str, where) for answer in entry["answers"]]
    if not all(part.strip() for part in (text, *answers)):
        raise Refusal(f"{where} is empty, or has an empty answer. Mend or remove it.")
    if absent := [answer for answer in answers if answer not in context]:
        raise Refusal(
            f"{where} has the answer {absent[0][:80]!r}, which is not in its paragraph. Answers "
            "must be copied from it letter for letter."
        )
    at = _field(entry["answers"][0], "answer_start", int, where)
    return {
        "id": id_,
        "text": text,
        "answers": answers,
        "answer_at": at if at >= 0 else len(context),
    }


def _only_place(question: Question, context: str, name: str, needs_place: bool) -> int:
    """Where an answer occurs in its paragraph, when its `answer_start` is wrong.

    Several places are refused only with `needs_place`: scoring compares text alone, so only
    training needs to know which is meant.
    """
    answer = question["answers"][0]
    if needs_place and context.find(answer) != context.rfind(answer):
        raise Refusal(
            f"Question {question['id']} of {name}: {answer[:80]!r} is not at its answer_start, and "
            "occurs several times in the paragraph. Count answer_start in characters, from 0."
        )
    return context.find(answer)


def _check_can_be_scored(found: list[Paragraph], name: str) -> None:
    ids, unspaced = set(), 0
    for question in (question for paragraph in found for question in paragraph["questions"]):
        if question["id"] in ids:
            raise Refusal(
                f"{name} uses the id {question['id']} twice, and answers are scored by id. "
                "Give each question its own."
            )
        ids.add(question["id"])
        answer = question["answers"][0]
        unspaced += len(_UNSPACED.findall(answer)) > len(answer) / 2 and " " not in answer
    if unspaced > len(ids) / 4:
        raise Refusal(
            f"The answers in {name} are in a script without spaces between words. SQuAD's F1 counts "
            "words between spaces, and would score them wrongly. Use another language's questions."
        )


def _thinned(found: list[Paragraph], one_in: Any) -> list[Paragraph]:
    if type(one_in) is not int or one_in < 1:
        raise Refusal(f"dataset.eval_one_in={one_in} must be a whole number from 1.")
    numbers = count()
    return [
        {**each, "questions": [q for q in each["questions"] if next(numbers) % one_in == 0]}
        for each in found
    ]
