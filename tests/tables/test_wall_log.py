import time

import pytest

from suite.core.errors import Refusal
from suite.measure.wall_log import read_wall_log
from suite.summary.node_energy import account_of_node
from suite.summary.timeline import Timeline
from tests.support.specs import pretend_spec

NOON_UTC = 1_736_942_400  # 15 January 2025
TWO_OUTLETS = (
    "timestamp,outlet,power_w\n2020-01-01T00:00:00Z,psu1,300\n2020-01-01T00:00:00Z,psu2,200\n"
    "2090-01-01T00:00:00Z,psu1,300\n2090-01-01T00:00:00Z,psu2,200\n"
)
PER_MINUTE = (
    "Date/time UTC,Active energy Wh\r\n2026-11-20 10:00,7.0\r\n2026-11-20 10:01,7.1\r\n"
    "2026-11-20 10:02,7.2\r\n"
)


@pytest.fixture(autouse=True)
def central_european_time():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def read(tmp_path, text, *during):
    (tmp_path / "wall.csv").write_text(text)
    return read_wall_log(tmp_path / "wall.csv", *during)


@pytest.mark.parametrize(
    "text",
    [
        "timestamp,watts\n1736942400,250\n1736942410,300.5\n",
        "timestamp,watts\n1736942410,300.5\n1736942405,unavailable\n1736942400,250\n",
        "timestamp,watts\n1736942400,250\n1736942410,300.5\n1736942420,3",
        "time,power\n[s],[kW]\n1736942400,0.25\n1736942410,0.3005\n",
        "time,power\n1736942400,250\ntime,power\n1736942410,300.5\n",
        "time_ms,Power (mW),Power factor\n1736942400000,250000,1\n1736942410000,300500,1\n",
        "Time,Power [kW],kWh\n2025-01-15T12:00:00Z,0.25,7\n2025-01-15T07:00:10-05:00,0.3005,7\n",
        "datetime,power\n2025-01-15 13:00:00,250 W\n2025-01-15 13:00:10.000,0.3005 kW\n",
        "Time (UTC),W\n2025/01/15 12:00,250\n2025/01/15 12:00:10,300.5\n",
        "Meter 7\nDate;Time;Power (W)\n15.01.2025;13:00:00;250\n15.01.2025;13:00:10;300,5\n",
        "Date,Time,Watts\n1/15/25,1:00:00 PM,250\n1/15/25,1:00:10 PM,300.5\n",
        "Date,Time,Watts\n15 Jan 2025,13:00:00,250\n15-Jan-2025,13:00:10,300.5\n",
    ],
)
def test_every_form_gives_the_same_readings(tmp_path, text):
    assert read(tmp_path, text) == [(NOON_UTC, 250), (NOON_UTC + 10, pytest.approx(300.5))]


def test_a_counter_gives_the_mean_power_since_the_reading_before(tmp_path):
    text = "time,Energy (Wh)\n1736942400,10\n1736942436,11\n1736942472,14\n"
    assert read(tmp_path, text) == [(NOON_UTC, 100), (NOON_UTC + 36, 100), (NOON_UTC + 72, 300)]


def test_local_time_goes_on_when_the_clocks_go_back(tmp_path):
    text = "time,watts\n2025-10-26 02:59:59,1\n2025-10-26 02:00:00,2\n"
    (before, _), (after, watts) = read(tmp_path, text)
    assert (after - before, watts) == (1, 2)


def test_the_header_can_settle_day_and_month(tmp_path):
    text = "time (dd/mm/yyyy),watts\n12/01/2025 13:00:00,5\n"
    assert read(tmp_path, text) == [(NOON_UTC - 3 * 86400, 5)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,watts\n01/02/2025 13:00:00,5\n", "line 2: .*day or the month first"),
        ("time,watts\n0,5\n1,5\n", "line 2: '0' is not a time of day on a date"),
        ("time,watts\n13:00:00,5\n", "line 2: .*not a date"),
        ("time,watts\n1.73694E+12,5\n", "line 2: a spreadsheet has rounded"),
        ("time,watts\n1736942400,5\n1736942401,lots\n1736942402,5\n", "line 3: in watts"),
        ("time,watts\n1736942400,-5\n", "line 2: watts must be"),
        ("time,power\n1736942400,0.25\n", "line 1: 'power' names no unit"),
        ("time,a_w,b_w\n1736942400,1,2\n", "line 1: 'a_w' and 'b_w'"),
        ("time,kwh\n1736942400,2\n1736942401,1\n", "line 3: the energy counter falls"),
        (TWO_OUTLETS, r"line 1: 'outlet' shows several series \(psu1, psu2\)"),
        (TWO_OUTLETS.replace("outlet", "label"), "line 1: each time has several readings"),
        (
            "time,label,watts\n" + "".join(f"{NOON_UTC + s},{s % 2},5\n" for s in range(8)),
            "line 1: 'label' shows",
        ),
        (PER_MINUTE, "line 1: .*a counter, or the energy of each interval"),
        ("timestamp, power.draw [W]\n2025/01/15 12:00:00.1, 250.1 W\n", "line 1: .*of a card"),
        ("time,gpu_power_w\n1736942400,250\n", "line 1: .*of a card"),
        ("time,power_kw\n1736942400,700\n", "line 1: one machine cannot draw 700 kW"),
        (
            "entity_id,state,last_changed\nsensor.rig_voltage,230,1736942400\n",
            "line 2: sensor.rig_v",
        ),
        ("time,watts\n17369", "line 1: no reading follows"),
        ("1736942400,5\n", "line 1: no header"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(Refusal, match=rf"wall\.csv, {cause}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("unavailable", "is_used"),
    [(range(0), True), (range(30, 33), True), (range(0, 700), False), (range(20, 70), False)],
)
def test_a_log_that_was_unavailable_during_the_run_is_not_used(tmp_path, unavailable, is_used):
    lines = (f"{NOON_UTC + s},{'unavailable' if s in unavailable else 500}" for s in range(-5, 720))
    account = account_with(read(tmp_path, "time,watts\n" + "\n".join(lines) + "\n"))
    assert account.metrics["avg_power_w"] == pytest.approx(500 if is_used else 28)
    unused = [each.message for each in account.warnings if each.code == "wall_log_unused"]
    assert ["readings are missing" in message for message in unused] == [True] * (not is_used)


def account_with(readings, seconds=100):
    """Of a run from noon, whose own estimate is 28 W."""
    cpu = {"method": "estimated", "detail": "a model", "limit_w": None}
    window = {"start": 0, "end": seconds, "step": 1, "samples": 10}
    events = [
        {"event": "meter", "components": {"cpu": cpu}, "grid_g_per_kwh": None, "remedy": ""},
        {"event": "clock_started", "t": 0, "unix_time": NOON_UTC},
        *({"event": "sample", "t": t, "joules": {"cpu": 28 * t}} for t in (0, seconds)),
        {"event": "window", **window},
        {"event": "wall_log", "readings": readings, "problem": None},
    ]
    return account_of_node(Timeline(pretend_spec("protocol=throughput"), events))


@pytest.mark.parametrize(
    ("text", "watts"),
    [
        ("sensor.rig_power,400,{start}\nsensor.rig_power,60,{end}", 400),
        (
            "sensor.rig_power,400,{start}\nsensor.rig_power,200,{middle}\nsensor.rig_power,60,{end}",
            300,
        ),
        (
            "sensor.rig_power,400,{start}\nsensor.rig_power,unavailable,{middle}\nsensor.rig_power,60,{end}",
            28,
        ),
    ],
)
def test_a_state_holds_until_the_next_row(tmp_path, text, watts):
    rows = text.format(
        start="2020-01-01T00:00:00.000Z",
        middle="2025-01-15T12:00:50.000Z",
        end="2090-01-01T00:00:00.000Z",
    )
    readings = read(tmp_path, f"entity_id,state,last_changed\n{rows}\n", (NOON_UTC, NOON_UTC + 100))
    assert account_with(readings).metrics["avg_power_w"] == pytest.approx(watts)


def test_a_meter_that_was_away_for_years_is_not_used(tmp_path):
    text = (
        "timestamp,power_w\n2020-01-01T00:00:00Z,61\n2020-01-01T00:00:10Z,unavailable\n"
        "2089-12-31T23:59:50Z,unavailable\n2090-01-01T00:00:00Z,60\n"
    )
    assert "wall_log_unused" in [each.code for each in account_with(read(tmp_path, text)).warnings]


def test_amounts_for_each_interval_are_no_counter(tmp_path):
    header = "Date/time UTC,Active energy Wh (1),Returned energy Wh (1),Min V,Max V\n"
    rows = [
        f"2025-01-15 12:{n}0,{wh}.00,0.00,229.{n},231.0\n"
        for n, wh in enumerate((50, 70, 60, 60, 60, 50))
    ]
    assert [watts for _, watts in read(tmp_path, header + "".join(rows[:3]))[1:]] == [300, 420, 360]
    account = account_with(read(tmp_path, header + "".join(rows)), seconds=3000)
    assert account.metrics["avg_power_w"] == pytest.approx(360)


@pytest.mark.parametrize(("word", "watts"), [("per interval", 432), ("cumulative", 6)])
def test_the_header_can_settle_counter_or_amount(tmp_path, word, watts):
    assert read(tmp_path, PER_MINUTE.replace("Wh", f"Wh {word}"))[-1][1] == pytest.approx(watts)


def test_the_machines_power_is_taken_beside_a_cards(tmp_path, capsys):
    assert read(tmp_path, "time,gpu_w,power_w\n1736942400,250,400\n") == [(NOON_UTC, 400)]
    assert "not used: 'gpu_w'" in capsys.readouterr().err
