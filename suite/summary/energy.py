"""A trial's energy: that of its nodes, added up."""

from bisect import bisect_left

from suite.core.events import Event, of_kind
from suite.core.result import Caveat
from suite.summary.joining import ENERGY_METHODS
from suite.summary.node_energy import EnergyAccount, account_of_node
from suite.summary.timeline import Timeline


def account(timeline: Timeline) -> EnergyAccount:
    """Each node's meter is read on that node's own clock, and the nodes are then added up."""
    if timeline.spec.nodes == 1 or not timeline.clock:
        return account_of_node(timeline)
    others = of_kind(timeline.events, "node")
    if len(others) < timeline.spec.nodes - 1:
        message = "Not every node's readings arrived, so the energy is unknown."
        return EnergyAccount(warnings=[Caveat("energy_unknown", message)])
    machines = timeline.event("linked").get("node_machines") or range(timeline.spec.nodes)
    nodes = [timeline]
    for node in others:
        if machines[node["number"]] == node["number"]:
            nodes.append(Timeline(timeline.spec, node["events"]))
        elif timeline.spec.found_device.kind != "cpu":
            nodes.append(Timeline(timeline.spec, list(map(_without_host, node["events"]))))
    total = _added_up([(node, account_of_node(node)) for node in nodes])
    if len(set(machines)) < timeline.spec.nodes:
        message = (
            f"The {timeline.spec.nodes} nodes were parts of {len(set(machines))} machine(s), so this "
            "says little of a real network. Each machine's processor and memory are billed once."
        )
        total.warnings.append(Caveat("shared_machine", message))
    return total


def _without_host(event: Event) -> Event:
    if event["event"] != "meter":
        return event
    return {**event, "components": {k: v for k, v in event["components"].items() if k == "gpu"}}


def _added_up(nodes: list[tuple[Timeline, EnergyAccount]]) -> EnergyAccount:
    accounts = [account for _, account in nodes]
    total = EnergyAccount(observed=accounts[0].observed.copy())
    total.warnings = list({w.code: w for a in accounts[::-1] for w in a.warnings}.values())
    for name in accounts[0].metrics:
        values = [value for a in accounts if (value := a.metrics.get(name)) is not None]
        if len(values) == len(accounts):
            is_rate = name == "samples_per_joule"  # every node counts the samples of all
            total.metrics[name] = 1 / sum(1 / v for v in values) if is_rate else sum(values)
    # A component is as sure as it is on the node that knows it least.
    for account in accounts[1:]:
        for name, method in account.observed.get("energy_method", {}).items():
            methods, details = total.observed["energy_method"], total.observed["energy_detail"]
            if ENERGY_METHODS.index(method) > ENERGY_METHODS.index(methods.get(name, "measured")):
                methods[name], details[name] = method, account.observed["energy_detail"][name]
    if "energy_kwh" not in total.metrics:
        total.observed["energy_scope"] = "none"
    elif all(account.power_curve for account in accounts):
        total.power_curve = _summed_curve(nodes)
    return total


def _summed_curve(nodes: list[tuple[Timeline, EnergyAccount]]) -> list[tuple[float, float]]:
    """At node 0's times. The nodes' clocks are lined up at the start of training."""
    starts = [timeline.windows[0]["start"] for timeline, _ in nodes]
    curves = [account.power_curve for _, account in nodes]

    def watts(time: float) -> float:
        total = 0.0
        for start, curve in zip(starts, curves, strict=True):
            after = bisect_left(curve, (time + (start - starts[0]), 0.0))
            total += curve[min(after, len(curve) - 1)][1]
        return total

    return [(time, watts(time)) for time, _ in curves[0]]
