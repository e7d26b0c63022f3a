"""Which sequences run, and how wide their rows are."""

from hypothesis import given
from hypothesis import strategies as st

from ocrcli.engine.scheduler import Plan, Scheduler, is_time_to_start


def test_short_sequences_do_not_pay_for_long_ones():
    scheduler = Scheduler(budget=8192, max_rows=64)
    assert scheduler.plan([400] * 40, width=1) == Plan(running=16, width=512)
    assert scheduler.plan([2000] * 40, width=1) == Plan(running=4, width=2048)


def test_the_youngest_gives_way_when_rows_must_widen():
    assert Scheduler(8192, 64).plan([2049, 1500, 1500, 1500], width=2048) == Plan(running=3, width=2304)


def test_a_short_sequence_does_not_jump_the_queue():
    assert Scheduler(4096, 8).plan([1000, 4000, 100], width=1024) == Plan(running=1, width=1024)


def test_wide_rows_are_kept_until_narrower_ones_would_let_more_run():
    scheduler = Scheduler(8192, 8)
    assert scheduler.plan([300, 300], width=4096).width == 4096
    assert scheduler.plan([300, 300, 300], width=4096).width == 512


def test_a_pack_takes_the_oldest_prompts_that_fit_and_always_the_first():
    assert Scheduler(10**6, 64).pack([300, 200, 100, 1], most_tokens=512) == 2
    assert Scheduler(10**6, 64).pack([900, 1], most_tokens=512) == 1
    assert Scheduler(8192, 64).pack([1000] * 8, most_tokens=8192) == 2


def test_a_prompt_waits_for_others_only_beside_a_large_batch_and_not_for_long():
    assert is_time_to_start(waiting=1, running=7, steps_waited=0)
    assert not is_time_to_start(waiting=20, running=200, steps_waited=3)
    assert is_time_to_start(waiting=30, running=200, steps_waited=3)
    assert is_time_to_start(waiting=1, running=200, steps_waited=16)


@given(st.lists(st.integers(1, 5000), min_size=1, max_size=30), st.integers(1, 5000), st.integers(1, 12))
def test_every_plan_fits_and_moves_forward(needs, width, max_rows):
    plan = Scheduler(5000, max_rows).plan(needs, width)
    assert 1 <= plan.running <= min(max_rows, len(needs))
    assert plan.running * plan.width <= 5000
    assert plan.width >= max(needs[: plan.running])
