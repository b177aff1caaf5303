"""Tiny repositories and chat files, made without any download."""

import json
import random
from pathlib import Path

SHAPE = {
    "num_hidden_layers": 2,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 128,
    "max_position_embeddings": 256,
    **dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), 1),
}
TEMPLATE = (
    "{% for m in messages %}<s>{{ m.role }}:{{ m.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant:{% endif %}"
)


def tokenizer(template=TEMPLATE):
    """One token for each character."""
    from tokenizers import Tokenizer, decoders, models
    from transformers import PreTrainedTokenizerFast

    symbols = ["<s>", "</s>", "\n", *map(chr, range(32, 127))]
    inner = Tokenizer(models.BPE({symbol: n for n, symbol in enumerate(symbols)}, []))
    inner.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(
        tokenizer_object=inner, bos_token="<s>", eos_token="</s>", chat_template=template
    )


def repository(folder, kind="llama", dtype="float32", shard="1GB", **changes):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **SHAPE | changes)
    model = AutoModelForCausalLM.from_config(config).to(getattr(torch, dtype))
    model.save_pretrained(folder, max_shard_size=shard)
    tokenizer().save_pretrained(folder)
    return folder


def sums(count=40):
    numbers = random.Random(0)
    terms = [[numbers.randrange(99) for _ in range(2 + n % 4)] for n in range(count)]
    return [("+".join(map(str, each)), f"It is {sum(each)}.") for each in terms]


def jsonl(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def words(folder, *more):
    """For a trial of that repository on sums, several to a row."""
    path = jsonl(
        Path(folder).parent / "sums.jsonl", ({"prompt": q, "completion": a} for q, a in sums())
    )
    data = ("dataset=chat", f"dataset.path={path}", "recipe.sequence_length=96", "batch_size=2")
    return ("model=hf", f"model.repo={folder}", *data, "recipe.micro_batch=2", *more)
