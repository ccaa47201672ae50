import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.sweep.reply import Record, Reply
from tests.pipelines.sweep.server import DONE, delta, event, usage

WORD = delta(content="é")


def read(*pieces):
    """One piece arrives each second, from 1."""
    reply = Reply(Record(0, 0, 0))
    for second, piece in enumerate(pieces, start=1):
        reply.feed(piece, second)
    reply.close(len(pieces) + 1)
    return reply


def test_a_chunk_with_only_a_role_is_not_the_first_token_nor_an_empty_one_the_last():
    record = read(delta(role="assistant", content=""), WORD, WORD, delta("stop"), usage(7, 2), DONE).record
    assert (record.first_output_s, record.last_output_s, record.ended_s) == (2, 3, 6)
    assert (record.n_chunks, record.prompt_tokens, record.completion_tokens, record.error) == (2, 7, 2, None)


@pytest.mark.parametrize(
    "first",
    [
        delta(reasoning_content="hm", content=None),
        delta(reasoning="hm"),
        delta(tool_calls=[{"index": 0}]),
        delta(content="\n"),
        event(choices=[{"text": "a"}]),
    ],
)
def test_any_output_is_a_first_token(first):
    assert read(b": keep-alive\n\n", first, WORD, DONE).record.first_output_s == 2


@pytest.mark.parametrize(
    "failure",
    [
        event(error={"message": "out of memory"}),
        event(error="out of memory"),
        event(object="error", message="out of memory"),
        b'error: {"message": "out of memory"}\n\n',
        b"event: error\ndata: out of memory\n\n",
        b'{"error": {"message": "out of memory"}}\n',
    ],
)
@pytest.mark.parametrize("ending", [DONE, b""])
def test_an_error_inside_a_stream_fails_the_request(failure, ending):
    reply = read(WORD, failure, ending)
    assert (reply.record.error, reply.complaint) == ("stream_error", "out of memory")


@pytest.mark.parametrize(
    ("pieces", "error"),
    [
        ([WORD, WORD], "cut_stream"),
        ([WORD, WORD[:20]], "cut_stream"),
        ([], "cut_stream"),
        ([WORD, delta("length")], None),
        ([WORD, DONE.strip()], None),
        ([WORD, DONE, b"data: nonsense\n\n"], None),
        ([b"\xef\xbb\xbf" + WORD, DONE], None),
        ([WORD, delta("abort"), DONE], "stream_error"),
        ([delta("stop", role="assistant"), DONE], "no_tokens"),
        ([b"<html>\n<h1>Sign in</h1>\n</html>"], "bad_stream"),
        ([b"data: nonsense\n\n", WORD, DONE], "bad_stream"),
        ([event(choices="odd", usage=[1]), event(choices=[None, {"delta": 3}]), WORD, DONE], None),
        ([b"x" * (5 << 20)], "bad_stream"),
    ],
)
def test_how_a_reply_ends(pieces, error):
    assert read(*pieces).record.error == error


def test_a_server_that_does_not_stream_gives_one_chunk():
    whole = {
        "choices": [{"message": {"content": "a b"}, "finish_reason": "stop"}],
        "usage": {"completion_tokens": 2},
    }
    record = read(json.dumps(whole, indent=2).encode()).record
    assert (record.error, record.n_chunks, record.completion_tokens) == (None, 1, 2)


def test_chunks_that_come_with_the_first_are_counted_apart():
    record = read(WORD * 3, WORD * 4, DONE).record
    assert (record.n_first_chunks, record.n_chunks) == (3, 7)


@given(st.lists(st.integers(0, 400)), st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_a_stream_may_be_cut_anywhere(cuts, line_end):
    two_lines = b'data: {"choices":\ndata: [{"text": "\xc3\xa9"}]}\n\n'
    stream = (WORD * 2 + two_lines + usage(5, 3) + DONE).replace(b"\n", line_end)
    edges = sorted({0, *cuts, len(stream)})
    record = read(*(stream[a:b] for a, b in pairwise(edges))).record
    assert (record.error, record.n_chunks, record.completion_tokens) == (None, 3, 3)
