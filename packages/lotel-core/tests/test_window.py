import math
import time
from concurrent.futures import ThreadPoolExecutor

from hypothesis import given
from hypothesis import strategies as st

from lotel.core.window import LATENCY_BOUNDS_MS, Window, window_start

NOON = 1_700_000_000


def summary(window, at=NOON):
    return window.snapshot(at)["query_summary"]


def test_buckets_are_aligned_to_the_epoch_and_idle_ones_are_there():
    window = Window()
    window.add(3, at=NOON - 0.001)
    window.add(3, at=NOON, error=True)
    window.add(3, at=NOON + 4.999, empty=True)

    series = window.snapshot(NOON + 2)["query_series"]

    assert [point["start_ms"] for point in series] == [ms * 1000 for ms in range(NOON - 595, NOON + 5, 5)]
    assert series[0]["start_ms"] == window_start(NOON + 2) * 1000
    assert [(p["requests"], p["errors"], p["empty_results"]) for p in series[-3:]] == [(0, 0, 0), (1, 0, 0), (2, 1, 1)]


def test_idle_time_lowers_the_rate_and_old_buckets_expire():
    window = Window()
    for _ in range(60):
        window.add(1, at=NOON)

    assert summary(window, NOON + 599)["requests_per_second"] == 0.1
    assert summary(window, NOON + 600)["requests"] == 0


def test_no_queries_give_unknown_shares_and_latency():
    totals = summary(Window())

    assert [totals[name] for name in ("p50_ms", "p95_ms", "error_rate", "empty_result_rate")] == [None] * 4


def test_a_query_without_a_usable_duration_adds_no_latency():
    window = Window()
    for duration in (None, math.nan, math.inf, -1):
        window.add(duration, at=NOON)

    assert (summary(window)["requests"], summary(window)["p50_ms"]) == (4, None)


def test_a_late_report_does_not_evict_a_newer_bucket():
    window = Window()
    window.add(1, at=NOON)
    window.add(1, at=NOON - 600)

    assert summary(window)["requests"] == 1


def test_counting_goes_on_after_the_clock_is_set_back():
    window, now = Window(), time.time()
    window.add(1, at=now + 1200)
    window.add(1, at=now)

    assert summary(window, now)["requests"] == 1


@given(st.lists(st.floats(0, 100_000) | st.sampled_from(LATENCY_BOUNDS_MS), min_size=1))
def test_a_percentile_is_the_least_bound_at_or_above_the_true_one(durations):
    window = Window()
    for index, duration in enumerate(durations):
        window.add(duration, at=NOON - index % 500)

    for percent in (50, 95):
        true = sorted(durations)[math.ceil(len(durations) * percent / 100) - 1]
        bound = next((bound for bound in LATENCY_BOUNDS_MS if bound >= true), max(durations))
        assert summary(window)[f"p{percent}_ms"] == bound


def test_threads_lose_no_count():
    window = Window()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: [window.add(1) for _ in range(2000)], range(8)))

    assert summary(window, None)["requests"] == 16_000
