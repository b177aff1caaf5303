"""Whatever is typed or written, the outcome is a sound spec or a Refusal."""

import json
from contextlib import suppress
from dataclasses import asdict

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from suite.config.axes import axes_of
from suite.config.files import read_user_file
from suite.config.request import read_request
from suite.config.resolve import resolve
from suite.config.schema import Config
from suite.config.values import ImportPath, import_path, validated
from suite.core.errors import Refusal
from tests.extending.examples import FILES, write, write_examples

NEVER_RIGHT = (float("nan"), [[{"x": float("inf")}]], {1: 2})
SELDOM_RIGHT = (
    None,
    True,
    0,
    -1,
    0.5,
    10**400,
    "",
    "x\0",
    "x" * 5000,
    "~no one",
    [],
    ["x"],
    {},
    {"x": 1},
)
# Only the chosen entry of these is ever used, and then it is checked.
UNCHOSEN = ("recipes", "optimizers", "debug", "sampling")


def places(value, path=()):
    inner = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value[:1])
        if isinstance(value, list)
        else ()
    )
    for key, item in inner:
        yield (*path, key)
        yield from places(item, (*path, key))


def changed(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = changed(value[path[0]], path[1:], new)
    return copy


def is_refused(config):
    try:
        spec = resolve(Config.of(config))
    except Refusal:
        return True
    json.dumps(asdict(spec), allow_nan=False)
    return False


@pytest.mark.parametrize(
    "words",
    [
        "model=toy_mlp hw=a100 launcher=slurm protocol=throughput",
        "model=bert_tiny_pretrain size=debug protocol=smoke launcher=ray",
        "model=ssd_small",
        "model=transformer_small",
        "model=linear",
        "model=xc_mlp framework=slide",
    ],
)
def test_every_key_refuses_bad_values(words, tmp_path):
    config = read_request(words.split(), config_dir=write_examples(tmp_path)).trials[0].config
    is_first = "toy_mlp" in words  # the other keys are the same for every model
    for path in places(
        config if is_first else {key: config[key] for key in ("model", "dataset", "launcher")}
    ):
        for value in NEVER_RIGHT:
            assert is_refused(changed(config, path, value)), (path, value)
        for value in SELDOM_RIGHT:
            is_refused(changed(config, path, value))
        present = config
        for key in path:
            present = present[key]
        is_free = {*path} & {*UNCHOSEN, "architecture", "arguments"}
        if type(present) in (int, float) and not is_free:
            assert is_refused(changed(config, path, "many")), path
            assert is_refused(changed(config, path, -1)) or path[1] in ("milestones", "targets"), (
                path
            )
        if (
            isinstance(present, dict)
            and not is_free
            and path[-1] not in ("options", "names", "sources", "tags")
        ):
            assert is_refused(changed(config, path, {**present, "unheard_of": 1})), path


YAML_FILES = {
    "mine/model/char_gru.yaml": "model=char_gru",
    "mine/dataset/houses.yaml": "model=linear",
    "mine/dataset/photos.yaml": "dataset=photos",
    "mine/task/regression.yaml": "model=linear",
    "mine/hw/x100.yaml": "hw=x100",
    "mine/sweep/widths.yaml": "sweep=widths",
}
EDITS = [(name, path) for name in YAML_FILES for path in places(yaml.safe_load(FILES[name]))]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(EDITS), st.sampled_from(NEVER_RIGHT + SELDOM_RIGHT))
def test_any_value_in_a_users_file_gives_no_traceback(tmp_path, edit, value):
    name, path = edit
    write(tmp_path, {**FILES, name: yaml.dump(changed(yaml.safe_load(FILES[name]), path, value))})
    with suppress(Refusal):
        assert not is_refused(
            read_request([YAML_FILES[name]], config_dir=tmp_path / "mine").trials[0].config
        )


def pieced(*pieces, most=10):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


@settings(max_examples=200)
@given(
    st.sampled_from(["seed=", "hw=", "+x=", "~seed", "dataset.path=", "hw@a=", ""]),
    pieced(
        *"()[]{},:='\"\\$*é \n",
        *("range(", "glob(", "sort(", "shuffle(", "choice(", "int(", "tag("),
        *("interval(", "0", "1", "-1", "1e400", "1e-9", "nan", "cpu", "null", "1,2)", "0,9,"),
    ),
)
def test_any_override_gives_cells_or_is_refused(key, value):
    with suppress(Refusal):
        axes = axes_of([key + value], multirun=True, config_dir=None)
        assert all(0 < len(axis) <= 10_000 for axis in axes)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    pieced(
        *"[]{},'\"\n\t\0é-?",
        *("a: ", "1: ", "~: ", "  ", "&x ", "*x", "<<: ", "---\n", "${", "1e3"),
        *(
            "!!binary ",
            "!!set ",
            "!!int ",
            "!!bool ",
            "!!timestamp ",
            "!!python/name:os.system ",
            "2026-13-45",
        ),
    )
)
def test_any_text_is_a_table_or_refused(tmp_path, text):
    write(tmp_path, {"any.yaml": text})
    with suppress(Refusal):
        assert all(isinstance(key, str) for key in read_user_file(tmp_path / "any.yaml")[1])


@given(pieced("a", "B", ".", ":", "/", ".py", " ", "1", "é"))
def test_an_import_path_has_one_spelling(text):
    with suppress(Refusal):
        path = import_path(validated(ImportPath, text))
        assert all(part.isidentifier() for part in path.replace(":", ".", 1).split("."))
