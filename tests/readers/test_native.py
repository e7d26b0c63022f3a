"""The native reader's queue of requests, and the reference reader's."""

from dataclasses import replace
from functools import partial

import pytest
from stand_ins import noise

from ocrcli.engine.device import CPU_FLOAT32
from ocrcli.engine.loop import Engine
from ocrcli.engine.scheduler import Scheduler
from ocrcli.models import paddleocr_vl
from ocrcli.readers.base import Request
from ocrcli.readers.native import NativeReader
from ocrcli.readers.reference import ReferenceReader


@pytest.fixture
def model(tiny):
    model = paddleocr_vl.load(tiny("paddleocr-vl"), CPU_FLOAT32)
    model.stop_ids = frozenset()
    return model


def native(model, rows=2):
    return NativeReader(model, Engine(model.decoder, Scheduler(4096, rows), drafts=False), 1)


def submit(reader, count, tokens=8, side=300):
    """Returns the requests, their replies by number, and the numbers that progress was reported for."""
    replies, heard = {}, []
    requests = [
        Request(
            noise((side + 30 * number, side), number),
            "OCR:",
            {},
            tokens,
            lambda *_, number=number: heard.append(number),
            partial(replies.__setitem__, number),
        )
        for number in range(count)
    ]
    for request in requests:
        reader.submit(request)
    return requests, replies, heard


def finish(reader):
    while reader.in_flight:
        reader.step()


@pytest.mark.parametrize("steps", [0, 3])
def test_cancelled_requests_are_never_heard_of_again_and_the_others_read_as_before(model, steps):
    reader = native(model)
    _, expected, _ = submit(reader, 7)
    finish(reader)

    requests, replies, heard = submit(reader, 7)
    for _ in range(steps):
        reader.step()
    reader.cancel([requests[number].on_reply for number in (0, 2, 5)])
    assert reader.in_flight == 4
    heard.clear()
    finish(reader)
    assert set(heard) == set(replies) == {1, 3, 4, 6}
    assert all(reply.token_ids == expected[number].token_ids for number, reply in replies.items())


def test_a_reply_may_cancel_a_request_that_ended_in_the_same_step(model):
    reader, answered = native(model), []
    request = Request(noise((60, 60), 0), "OCR:", {}, 3, lambda *_: None, None)
    for _ in range(2):
        reader.submit(replace(request, on_reply=lambda reply: answered.append(reply) or reader.cancel()))
    finish(reader)
    assert len(answered) == 1


def test_the_reference_reader_cancels_some_requests_or_all(tiny):
    reader = ReferenceReader("paddleocr_vl", tiny("paddleocr-vl"), CPU_FLOAT32)
    requests, replies, _ = submit(reader, 3, tokens=2, side=60)
    reader.cancel([])
    reader.cancel([requests[0].on_reply])
    reader.step()
    assert (list(replies), reader.in_flight) == ([1], 1)
    reader.cancel()
    assert reader.in_flight == 0


def test_an_image_that_the_tower_fails_on_fails_alone(model, monkeypatch):
    def encode(prompts, room, usual=model.encode):
        if any(prompt.views[0].shape[1] == 3 for prompt in prompts):
            raise RuntimeError("an odd image")
        return usual(prompts, room)

    monkeypatch.setattr(model, "encode", encode)
    monkeypatch.setattr(model, "_limits", {"min_pixels": 1, "max_pixels": 10**6})
    _, replies, _ = submit(reader := native(model, rows=4), 3, side=56)
    finish(reader)
    assert [replies[number].error for number in range(3)] == [None, "an odd image", None]


def test_draft_text_that_is_not_valid_unicode_fails_nothing(model):
    reader, replies = NativeReader(model, Engine(model.decoder, Scheduler(4096, 2)), 1), []
    reader.submit(
        Request(noise((60, 60)), "OCR:", {}, 5, lambda *_: None, replies.append, None, ("a\ud800b",))
    )
    finish(reader)
    assert (replies[0].error, replies[0].tokens) == (None, 5)
