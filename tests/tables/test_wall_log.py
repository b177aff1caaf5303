import time

import pytest

from suite.core.errors import Refusal
from suite.measure.wall_log import read_wall_log
from suite.summary.node_energy import account_of_node
from suite.summary.timeline import Timeline
from tests.support.specs import pretend_spec

NOON_UTC = 1_736_942_400  # 15 January 2025


@pytest.fixture(autouse=True)
def central_european_time():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def read(tmp_path, text):
    (tmp_path / "wall.csv").write_text(text)
    return read_wall_log(tmp_path / "wall.csv")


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
    spec = pretend_spec("protocol=throughput")
    lines = (f"{NOON_UTC + s},{'unavailable' if s in unavailable else 500}" for s in range(-5, 720))
    readings = read(tmp_path, "time,watts\n" + "\n".join(lines) + "\n")
    cpu = {"method": "estimated", "detail": "a model", "limit_w": None}
    window = {"start": 0, "end": 100, "step": 1, "samples": 10}
    events = [
        {"event": "meter", "components": {"cpu": cpu}, "grid_g_per_kwh": None, "remedy": ""},
        {"event": "clock_started", "t": 0, "unix_time": NOON_UTC},
        *({"event": "sample", "t": t, "joules": {"cpu": 28 * t}} for t in (0, 100)),
        {"event": "window", **window},
        {"event": "wall_log", "readings": readings, "problem": None},
    ]
    account = account_of_node(Timeline(spec, events))
    assert account.metrics["avg_power_w"] == pytest.approx(500 if is_used else 28)
    unused = [each.message for each in account.warnings if each.code == "wall_log_unused"]
    assert ["readings are missing" in message for message in unused] == [True] * (not is_used)
