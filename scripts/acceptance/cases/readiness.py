"""Whether the machine can run the product, and the product knows the machine."""

import platform

from acceptance import ROOT
from acceptance.bench import Bench
from acceptance.verdicts import Skipped, require
from acceptance.workloads import THREE_STEPS, resnet, synthetic


def packages(bench: Bench) -> str:
    """Every requirement is met by the machine or by a wheel."""
    require(
        not bench.unmet,
        f"neither this machine nor the wheels have {', '.join(bench.unmet)}; "
        "scripts/gather-wheels fetches them",
    )
    return f"Python {platform.python_version()}; {len(bench.unpacked)} packages came from wheels"


def doctor(bench: Bench) -> str:
    """`doctor` finds the machine ready for the headline."""
    report = bench.suite("doctor", *bench.keys(*resnet(bench), "framework=lightning"))
    findings = report["findings"]
    problems = [f"{f['topic']}: {f['detail']}" for f in findings if f["state"] == "problem"]
    require(report["ready"], "; ".join(problems))
    seen = [f["detail"] for f in findings if f["topic"] == "lightning"]
    warnings = ", ".join(f["topic"] for f in findings if f["state"] == "warning")
    return "; ".join([*seen, f"warnings: {warnings or 'none'}"])


def device_name(bench: Bench) -> str:
    """The driver's name for the card matches a file in conf/hw, which `hw=` can then ask for."""
    if not bench.machine.is_gpu:
        raise Skipped("it needs a GPU")
    words, name = (*synthetic(bench, "toy_mlp"), *THREE_STEPS), bench.machine.name
    hw = bench.trial(*words)["hw"]
    require((ROOT / f"conf/hw/{hw}.yaml").exists(), f"no file in conf/hw matches {name}")
    bench.trial(*words, f"hw={hw}")
    return f"{name} is hw={hw}"


def wrong_device(bench: Bench) -> str:
    """A trial for a card that is not here is refused, rather than run on what is."""
    absent = "a100" if "T4" in bench.machine.name else "t4"
    words = (*synthetic(bench, "resnet18"), *THREE_STEPS, f"hw={absent}")
    with bench.started("-m", "suite", *bench.keys(*words)) as command:
        bench.wait(command)
        status, error = command.process.returncode, command.last_error()
    require(status == 2 and f"hw={absent}" in error, f"exit status {status}: {error}")
    return f"hw={absent} is refused"
