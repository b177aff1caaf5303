"""transformers' Trainer and TRL's SFTTrainer with peft, on the tokens that a trial trains on."""

from collections.abc import Callable
from typing import Any

from benchmarks.turns import Stopwatch
from suite.core.methods import LORA_SCALE
from suite.core.spec import TrialSpec
from suite.data.text.store import TokenStore
from suite.hardware.cpu import usable_cores

PROBLEMS_PER_STEP = 8
# TRL's ways to avoid padding. None uses its activation checkpointing, which would slow it.
TRL_SETTINGS: dict[str, dict[str, Any]] = {
    "packed": {"packing": True, "per_device_train_batch_size": 1, "gradient_accumulation_steps": 2},
    "by length": {"train_sampling_strategy": "group_by_length"},
    "one by one": {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 8},
}


def examples(spec: TrialSpec, split: str, most: int | None = None) -> list[dict[str, list[int]]]:
    """Each with its `input_ids`, and `labels` that leave the prompt out."""
    tokens, answers = (TokenStore(spec.prepared.directory, split + end) for end in ("", ".answers"))
    numbers = range(len(tokens.lengths()[:most]))
    return [
        {
            "input_ids": ids.tolist(),
            "labels": (ids.astype(int) * marks - 100 * (marks == 0)).tolist(),
        }
        for ids, marks in zip(tokens.rows(numbers), answers.rows(numbers), strict=True)
    ]


def _adapted(spec: TrialSpec) -> tuple[Any, Any]:
    import peft
    import torch
    import transformers

    torch.set_num_threads(usable_cores())
    torch.manual_seed(spec.seed)
    folder, rank = spec.prepared.details["weights"], spec.recipe.options["lora_rank"]
    dtype = torch.bfloat16 if spec.precision == "bf16" else torch.float32
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, use_cache=False)
    config = peft.LoraConfig(
        "CAUSAL_LM", r=rank, lora_alpha=LORA_SCALE * rank, target_modules="all-linear"
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.pad_token = tokenizer.eos_token
    return peft.get_peft_model(model, config), tokenizer


def _arguments(spec: TrialSpec) -> dict[str, Any]:
    recipe = spec.recipe
    return {
        **{"output_dir": "trainer", "use_cpu": True, "bf16": spec.precision == "bf16"},
        **{"per_device_train_batch_size": PROBLEMS_PER_STEP, "max_steps": spec.recipe_steps},
        **{"optim": "adamw_torch_fused", "learning_rate": spec.peak_lr, "adam_beta2": recipe.beta2},
        "warmup_steps": round(recipe.warmup_share * spec.recipe_steps),
        **{"max_grad_norm": recipe.clip_norm, "seed": spec.seed, "gradient_checkpointing": False},
        **{"save_strategy": "no", "report_to": "none", "disable_tqdm": True},
    }


def _train(trainer: Any, after_step: Callable[[int], object]) -> None:
    """`after_step` gets each step's real tokens, and ends the training by returning True."""
    import transformers

    counts, take_step = [], trainer.training_step

    def counting(model: Any, batch: Any, *rest: Any) -> Any:
        mask = batch.get("attention_mask")
        counts.append(batch["input_ids"].numel() if mask is None else int(mask.sum()))
        return take_step(model, batch, *rest)

    class Steps(transformers.TrainerCallback):
        def on_step_end(self, _arguments: Any, _state: Any, control: Any, **_: Any) -> None:
            control.should_training_stop |= bool(after_step(sum(counts)))
            counts.clear()

    trainer.training_step = counting
    trainer.add_callback(Steps())
    trainer.train()


def _stock_trainer(spec: TrialSpec, **changes: Any) -> Any:
    import transformers

    model, tokenizer = _adapted(spec)
    arguments = transformers.TrainingArguments(**_arguments(spec) | changes)
    padding = transformers.DataCollatorForSeq2Seq(tokenizer)
    return transformers.Trainer(model, arguments, padding, examples(spec, "train"))


def trainer(spec: TrialSpec, stopwatch: Stopwatch) -> None:
    _train(_stock_trainer(spec), stopwatch.step_ended)


def trl(spec: TrialSpec, stopwatch: Stopwatch, settings: str) -> None:
    from datasets import Dataset
    from trl import SFTConfig, SFTTrainer

    model, tokenizer = _adapted(spec)
    shared = {"max_length": spec.recipe.options["sequence_length"]}
    config = SFTConfig(**_arguments(spec) | shared | TRL_SETTINGS[settings])
    data = Dataset.from_list(examples(spec, "train"))
    _train(
        SFTTrainer(model, config, train_dataset=data, processing_class=tokenizer),
        stopwatch.step_ended,
    )


def tokens_to_target(spec: TrialSpec) -> int | None:
    """What the Trainer needs, evaluated as often as a trial and on the same examples."""
    import torch

    from suite.core.schedule import next_evaluation_step

    # One example at a time gives the same updates as a padded batch, and sooner.
    stock = _stock_trainer(spec, **TRL_SETTINGS["one by one"])
    held_out, trained, reached = (
        examples(spec, "eval", spec.recipe.options["eval_examples"]),
        [],
        [],
    )

    @torch.no_grad()
    def after_step(tokens: int) -> bool:
        trained.append(tokens)
        if len(trained) == next_evaluation_step(spec, len(trained) - 1):
            counts = [sum(label >= 0 for label in each["labels"][1:]) for each in held_out]
            batches = ({k: torch.tensor([v]) for k, v in each.items()} for each in held_out)
            loss = sum(stock.model(**b).loss * n for b, n in zip(batches, counts, strict=True))
            if loss / sum(counts) <= spec.target.value:
                reached.append(sum(trained))
        return bool(reached)

    _train(stock, after_step)
    return next(iter(reached), None)
