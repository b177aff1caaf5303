import zipfile

import pytest
from acceptance import wheels
from acceptance.gathering import CONSTRAINTS
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


@pytest.fixture
def wheel(tmp_path):
    (tmp_path / "wheels").mkdir()

    def make(name, version, *requires, tag="py3-none-any"):
        lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
        with zipfile.ZipFile(tmp_path / f"wheels/{name}-{version}-{tag}.whl", "w") as archive:
            archive.writestr(f"{name}-{version}.dist-info/METADATA", "\n".join(lines))
            archive.writestr(f"{name}.py", "")

    return make


def supply(folder, *wanted):
    found = wheels.supply(list(map(Requirement, wanted)), folder / "wheels", folder / "site")
    assert sorted(path.stem for path in (folder / "site").glob("*.py")) == found[0]
    return found


def test_only_what_the_machine_lacks_is_unpacked(wheel, tmp_path):
    wheel("absent", "1", "numpy", "helper", "unused; extra == 'more'", "old; python_version < '3'")
    for name in ("numpy", "unused", "old"):
        wheel(name, "999")
    wheel("helper", "1", "absent")
    assert supply(tmp_path, "absent") == (["absent", "helper"], [])
    assert supply(tmp_path, "absent[more]") == (["absent", "helper", "unused"], [])
    assert supply(tmp_path, "numpy") == ([], [])


def test_a_wheel_covers_a_version_that_is_too_old(wheel, tmp_path):
    wheel("absent", "1", "numpy>=999")
    wheel("numpy", "999")
    assert supply(tmp_path, "absent", "numpy") == (["absent", "numpy"], [])


def test_what_nothing_supplies_is_named(wheel, tmp_path):
    wheel("foreign", "1", tag="cp27-cp27m-win32")
    wheel("dated", "1")
    unmet = ["absent", "dated>=2", "foreign"]
    assert supply(tmp_path, "foreign", "dated>=2", "absent") == ([], unmet)


def test_the_needs_are_met_here_and_pinned_in_the_constraints(tmp_path):
    assert supply(tmp_path, *map(str, wheels.needs())) == ([], [])
    pinned = {line.partition("==")[0] for line in CONSTRAINTS.read_text().splitlines()}
    names = {canonicalize_name(requirement.name) for requirement in wheels.needs()}
    assert {"mlflow-skinny", "hydra-core", "codecarbon"} <= names <= pinned
    assert not {"mlflow", "tensorflow"} & names
