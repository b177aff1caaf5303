"""One file per command: arguments in, text out."""

COMMANDS = {
    "list": "models, data sets, devices and sweeps",
    "doctor": "whether this machine is ready, and how to mend what is not",
    "prepare": "download and check data ahead of a run",
    "plan": "predict the memory, rate and cost of a job, on every known device",
    "measure": "measure your own training script, unchanged",
    "runs": "list stored results",
    "explain": "where one run's time went",
    "ui": "open MLflow on the store",
    "compare": "results side by side along one axis, with ratios and intervals",
    "scaling": "speed-up and efficiency over devices and nodes",
    "cost": "rank every way to get the work done: buy, rent or keep",
    "report": "the comparison as one file that a committee can read",
    "check": "fail when this machine is slower than a reference",
    "export": "pack runs into a bundle, to move them to another store",
    "import": "bring in a bundle, or other people's published results",
    "completion": "the code that makes a shell complete all of this",
}
