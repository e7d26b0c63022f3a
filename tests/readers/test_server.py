"""`--server`, against local servers that answer as they are told to."""

import base64
import json
import math
import pickletools
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from email.utils import formatdate
from pathlib import Path

import pytest
from fault_server import FAULTS, GRANITE, Call, FaultServer
from stand_ins import element, make_image, make_pdf
from typeset import LEFT, Typeset

import ocrcli
from ocrcli.catalog.cards import all_cards
from ocrcli.core.errors import ModelError, UsageError
from ocrcli.core.events import Observer
from ocrcli.core.options import resolve_options
from ocrcli.pipeline.loaded import find_models
from ocrcli.readers.self_check import LINE
from ocrcli.readers.server import dispatch, pool
from ocrcli.readers.server.api import error_for

pytestmark = [pytest.mark.usefixtures("drawing_here"), pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setattr(dispatch, "_FIRST_PAUSE", 0.002)
    monkeypatch.setattr(dispatch, "_LONGEST_PAUSE", 0.01)
    monkeypatch.setattr(pool, "_FIRST_RETRIES", 0)
    started = []

    def start(*arguments, **named):
        started.append(FaultServer(*arguments, **named))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def server(serve):
    return serve()


def images(count):
    return [make_image(f"{shade}.png", shade) for shade in range(1, count + 1)]


def pages_of(paths):
    return [json.loads(Path("output", f"{path.stem}.json").read_text())["pages"][0] for path in paths]


def texts(pages):
    return [" ".join(block["content"] for block in page["blocks"]) for page in pages]


def read(server, **options):
    (page,) = ocrcli.convert(make_image("a.png"), server=server.url, **options).pages
    return page


def first_then(server, first, then=Call.read):
    server.script = lambda call: first(call) if call is server.calls[0] else then(call)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_retried_or_fails_its_page_and_no_other(ocr, server, fault):
    go_wrong, said = FAULTS[fault]

    def script(call):
        is_first = sum(other.shade == call.shade for other in server.calls) == 1
        (go_wrong if call.shade == 3 or (call.shade == 2 and is_first) else Call.read)(call)

    server.script = script
    paths = images(4)
    timeout = 0.4 if "stall" in fault else 30
    outcome = ocr("run", *paths, "--server", server.url, "--server-timeout", timeout, "-f", "json")
    pages = pages_of(paths)
    assert outcome.code == 1
    assert texts(pages) == ["shade 1", "shade 2", "", "shade 4"]
    assert [page["status"] == "failed" for page in pages] == [False, False, True, False]
    assert said in pages[2]["warnings"][0]
    assert sum(call.shade == 3 for call in server.calls) == (12 if fault == "429" else 4)


def test_a_stream_may_be_mislabelled_and_have_comments_and_empty_events(server):
    def script(call):
        call.handler.begin(200, "text/plain; charset=latin-1")
        call.handler.wfile.write(b": ping\r\n\r\nevent: ping\n\n")
        chunk = {"choices": [{"delta": {"content": element("text", "caf\xe9\u2028noir")}}]}
        call.send(json.dumps(chunk, ensure_ascii=False))
        call.finish()

    server.script = script
    assert read(server).blocks[0].content.split() == ["caf\xe9", "noir"]
    assert len(server.calls) == 1


@pytest.mark.usefixtures("without_repair")
def test_the_timeout_is_for_each_token_and_comments_do_not_put_it_off(server):
    def slow(call):
        for token in ("<text>", "slow", " but", " sure", "</text>"):
            call.token(token)
            time.sleep(0.3)
        call.finish()

    def only_comments(call):
        call.token("<text>")
        for _ in range(100):
            call.handler.wfile.write(b": ping\n\ndata:\n\n")
            time.sleep(0.1)

    first_then(server, only_comments, slow)
    assert read(server, server_timeout=1).blocks[0].content == "slow but sure"
    assert len(server.calls) == 2
    assert server.calls[1].at - server.calls[0].at < 5


def test_a_field_that_is_forbidden_is_left_out_and_no_cookie_is_sent_back(server):
    first_then(server, lambda call: call.refuse(403, "You may not ask for logprobs", Set_Cookie="backend=1"))
    assert read(server).blocks[0].content == "shade 200"
    assert "logprobs" not in server.calls[1].body
    assert not any(headers["Cookie"] for headers in server.headers)


def test_the_list_of_models_is_asked_for_again_at_the_start(server, monkeypatch):
    monkeypatch.setattr(pool, "_FIRST_RETRIES", 2)
    server.is_loading = True
    threading.Timer(0.5, setattr, (server, "is_loading", False)).start()
    assert models_of(server).served == GRANITE


def test_a_key_that_is_refused_after_the_start_ends_the_run(server):
    converter = ocrcli.Converter(server=server.url)
    server.authorization = "Bearer another"
    with pytest.raises(ModelError, match=r"answered 401.*Set OCR_SERVER_KEY"):
        converter.convert(make_image("a.png"))


def test_retry_after_is_waited_for(server):
    first_then(server, lambda call: call.refuse(429, Retry_After="0.3"))
    assert read(server).blocks[0].content == "shade 200"
    assert server.calls[1].at - server.calls[0].at >= 0.3
    assert 90 < error_for(503, "", formatdate(time.time() + 100, usegmt=True)).retry_after <= 100


def test_a_refusal_is_not_repeated(server):
    server.script = lambda call: call.refuse(400, "cannot identify image")
    page = read(server)
    assert (page.status, len(server.calls)) == ("failed", 1)


def test_max_batch_bounds_each_server_and_all_are_used(ocr, serve):
    servers, full = [serve(), serve()], threading.Barrier(4, timeout=10)
    open_now, counts = [], []

    def script(call):
        open_now.append(own := call.handler.server)
        counts.append(open_now.count(own))
        full.wait()
        time.sleep(0.05)  # room for one request too many to arrive
        open_now.remove(own)
        call.read()

    for server in servers:
        server.script = script
    flags = [part for server in servers for part in ("--server", server.url)]
    assert ocr("run", *images(8), *flags, "--max-batch", 2).code == 0
    assert max(counts) == 2
    assert [len(server.calls) for server in servers] == [4, 4]


def test_an_unreachable_server_is_one_line(ocr, server):
    server.stop()
    outcome = ocr("run", *images(1), "--server", server.url.replace("//", "//ann:sesame@"))
    assert outcome.code == 3
    assert outcome.err.splitlines() == outcome.errors
    assert f"{server.url}/v1 gave no answer (Connection refused)" in outcome.errors[0]
    assert "sesame" not in outcome.err


@pytest.mark.parametrize("fault", ["down", "500", "400"])
def test_one_bad_server_only_shifts_load(ocr, serve, fault):
    bad, good, paths = serve(), serve(), images(4)
    bad.script = lambda call: call.refuse(int(fault))
    if fault == "down":
        bad.stop()
    outcome = ocr("run", *paths, "--server", bad.url, "--server", good.url, "-f", "json")
    assert outcome.code == 0
    assert texts(pages_of(paths)) == [f"shade {n}" for n in (1, 2, 3, 4)]


@pytest.mark.parametrize("how", ["gone", "fails everything", "another model"])
def test_a_server_lost_in_mid_run_ends_the_run(ocr, server, monkeypatch, how):
    monkeypatch.setattr(dispatch, "_LONGEST_OUTAGE", 0.1)

    def go_wrong(call):
        if how == "gone":
            server.stop()
        server.models = ["glm-ocr"] if how == "another model" else server.models
        call.refuse(500)

    server.script = lambda call: call.read() if call.shade == 1 else go_wrong(call)
    outcome = ocr("run", *images(13), "--server", server.url, "--max-batch", 1)
    assert outcome.code == 3
    assert "shade 1" in Path("output/1.md").read_text()
    said = {"gone": "Connection refused", "fails everything": "in a row", "another model": "now serves glm"}
    assert said[how] in outcome.errors[-1]
    assert len(outcome.errors) <= (10 if how == "fails everything" else 1)


def test_a_restart_costs_no_page(server):
    def restart(call):
        server.is_loading = True
        threading.Timer(0.2, setattr, (server, "is_loading", False)).start()

    first_then(server, restart, lambda call: call.refuse(503) if server.is_loading else call.read())
    assert read(server).blocks[0].content == "shade 200"
    assert len(server.calls) == 2


def test_a_converter_works_again_once_its_server_is_back(server, monkeypatch):
    monkeypatch.setattr(dispatch, "_LONGEST_OUTAGE", 0.0)
    converter = ocrcli.Converter(server=server.url)
    server.is_loading = True
    with pytest.raises(ModelError, match="Loading model"):
        converter.convert(make_image("a.png"))
    server.is_loading = False
    assert converter.convert("a.png").pages[0].blocks[0].content == "shade 200"


@pytest.mark.parametrize("ending", ["/", "/v1", "/v1/", "/v1/chat/completions"])
def test_spellings_of_a_url(server, ending):
    assert ocrcli.convert(make_image("a.png"), server=server.url + ending).model == "granite-docling"


@pytest.mark.parametrize(
    "url",
    [
        "ann:sesame@localhost:8000",
        "ftp://localhost",
        "http://",
        "http://localhost:sesame",
        "http://localhost/v1?key=sesame",
        "http://localhost:1/sesame@localhost",
    ],
)
def test_a_bad_url_is_a_usage_error_that_does_not_quote_it(ocr, url):
    outcome = ocr("run", *images(1), "--server", url)
    assert outcome.code == 2
    assert "Bad --server" in outcome.errors[0]
    assert "sesame" not in outcome.err


@pytest.mark.parametrize("key", [None, "sesame"])
def test_only_our_own_key_is_sent(serve, server, monkeypatch, key):
    elsewhere = serve()
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nAuthorization: private")
    for name in ("OPENAI_BASE_URL", "http_proxy"):
        monkeypatch.setenv(name, elsewhere.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    if key:
        monkeypatch.setenv("OCR_SERVER_KEY", key)
    assert read(server).blocks
    assert {headers["Authorization"] for headers in server.headers} == {key and f"Bearer {key}"}
    assert not any("private" in str(headers) for headers in server.headers)
    assert not elsewhere.headers


def test_a_redirect_is_not_followed(serve, server):
    elsewhere = serve()
    server.script = lambda call: call.refuse(307, Location=f"{elsewhere.url}/v1/chat/completions")
    assert read(server).status == "failed"
    assert not elsewhere.headers


def test_a_wrong_key_is_said_at_once_and_not_shown(ocr, server, monkeypatch):
    server.authorization = "Bearer right"
    monkeypatch.setenv("OCR_SERVER_KEY", "sesame")
    outcome = ocr("run", *images(1), "--server", server.url, "-v")
    assert (outcome.code, len(server.headers)) == (3, 1)
    assert "OCR_SERVER_KEY" in outcome.errors[0]
    assert "sesame" not in outcome.err

    server.authorization = None  # as llama-server, which lists its models to anyone
    server.script = lambda call: call.refuse(401)
    assert (ocr("run", *images(1), "--server", server.url).code, len(server.calls)) == (3, 1)


def test_a_password_in_the_url_is_sent_and_not_shown(ocr, server):
    server.authorization = f"Basic {base64.b64encode(b'ann:ses/ame').decode()}"
    server.script = lambda call: call.refuse(400, "ann with ses/ame may not")
    paths, url = images(1), server.url.replace("//", "//ann:ses%2Fame@")
    outcome = ocr("run", *paths, "--server", url, "-v", "-f", "json")
    assert "ann with *** may not" in pages_of(paths)[0]["warnings"][0]
    assert "ses/" not in outcome.err and "ses%" not in outcome.err


def models_of(*servers, **options):
    return find_models(resolve_options(server=[server.url for server in servers], **options), Observer())


@pytest.mark.parametrize(
    ("listed", "options", "name"),
    [
        (["granite-docling-f16.gguf"], {}, "granite-docling"),
        (["PaddlePaddle/PaddleOCR-VL"], {}, "paddleocr-vl-1.0"),
        (["/models/PaddleOCR-VL-1.6"], {}, "paddleocr-vl"),
        (["ggml-org/DeepSeek-OCR-GGUF"], {}, "deepseek-ocr"),
        (["DeepSeek-OCR-2-Q8_0.gguf"], {}, "deepseek-ocr-2"),
        (["glm-ocr", "a-chat-model"], {}, "glm-ocr"),
        (["glm-ocr", GRANITE], {"model": "glm-ocr"}, "glm-ocr"),
        (["glm-ocr", GRANITE], {"server_model": "glm-ocr"}, "glm-ocr"),
        (["ours"], {"model": "glm-ocr"}, "glm-ocr"),
    ],
)
def test_the_model_is_settled_from_the_list(serve, listed, options, name):
    models = models_of(serve(listed), **options)
    assert (models.checkpoint.name, models.served) == (name, listed[0])


@pytest.mark.parametrize(
    ("listed", "options", "said"),
    [
        (["ours"], {}, "Give -m one of"),
        (["glm-ocr", GRANITE], {}, "several models"),
        (["glm-ocr"], {"model": "granite-docling"}, "not granite-docling"),
        (["glm-ocr"], {"server_model": "other"}, "no model 'other'"),
        (["glm-ocr"], {"quant": "8bit"}, "--quant 8bit has no effect"),
        (["glm-ocr"], {"engine": "transformers"}, "--engine transformers has no effect"),
        (["deepseek-ocr"], {"resolution": "tiny"}, "Leave out --resolution tiny"),
    ],
)
def test_what_cannot_be_settled_is_a_usage_error(serve, listed, options, said):
    with pytest.raises(UsageError, match=said):
        ocrcli.Converter(server=serve(listed).url, **options)


def test_servers_must_agree_and_their_identity_is_not_their_address(serve):
    assert models_of(serve(), serve()).served == models_of(serve()).served
    with pytest.raises(UsageError, match="different models"):
        models_of(serve(), serve(["glm-ocr"]))


def test_an_endpoint_without_a_list(serve):
    server = serve(models=None)
    with pytest.raises(ModelError, match="--server-model"):
        read(server)
    assert read(server, server_model=GRANITE).blocks[0].content == "shade 200"


@pytest.mark.parametrize("name", all_cards())
def test_each_model_gets_its_prompt_after_the_image(serve, name):
    card = all_cards()[name]
    server = serve([card.repository.hub_id])
    server.script = lambda call: call.say(f"words{card.serving.stop_tokens[0]}")
    page = read(server, task="text")
    (call,) = server.calls
    assert [block.content for block in page.blocks] == ["words"]
    assert call.prompt == {"type": "text", "text": card.prompts["text"]}
    assert (call.body["temperature"], call.body["skip_special_tokens"]) == (0, False)
    assert call.body.get("max_tokens") == card.max_tokens


def test_sizes_go_to_vllm_and_are_refused_elsewhere(serve):
    vllm, sglang = serve(["paddleocr-vl"]), serve(["paddleocr-vl"], "sglang")
    read(vllm, task="text", resolution="large")
    assert vllm.calls[0].body["mm_processor_kwargs"] == {"min_pixels": 112896, "max_pixels": 1605632}
    with pytest.raises(UsageError, match="--resolution"):
        read(sglang, task="text", resolution="large")


@pytest.mark.parametrize(("resolution", "size"), [(None, (1536, 2048)), ("small", (1024, 1024))])
def test_llama_server_gets_granites_image_in_whole_tiles(serve, resolution, size):
    server = serve(engine="llamacpp")
    read(server, resolution=resolution)
    assert server.calls[0].image.size == size


@pytest.mark.usefixtures("without_repair")
def test_deepseeks_rule_against_loops(serve):
    rule = {"ngram_size": 30, "window_size": 90, "whitelist_token_ids": [128821, 128822]}
    vllm, sglang = serve(["deepseek-ocr"]), serve(["deepseek-ocr"], "sglang")

    def overruled(call):
        call.token("second", -3.0, top_logprobs=[{"logprob": -0.1}])
        call.finish()

    vllm.script = overruled
    assert "the rule against loops changed 1 token" in read(vllm).warnings[0]
    assert vllm.calls[0].body["vllm_xargs"] == rule

    first_then(sglang, lambda call: call.refuse(400, "Please set `--enable-custom-logit-processor`"))
    assert read(sglang).blocks
    with_rule, without = (call.body for call in sglang.calls)
    pickled = bytes.fromhex(json.loads(with_rule["custom_logit_processor"])["callable"])
    assert [op.name for op, _, _ in pickletools.genops(pickled)] == ["GLOBAL", "STOP"]
    assert (with_rule["custom_params"], without.get("custom_params")) == (rule, None)


def test_confidence_and_ids_are_the_servers(server):
    document = ocrcli.convert(make_image("a.png"), server=server.url, raw=True)
    (page,) = document.pages
    assert page.blocks[0].confidence == round(math.exp(-0.1), 4)
    assert page.raw[0].token_ids == [6, 8, 9, 9, 9, 5, 1, 3, 7, 1]
    assert document.stats.generated_tokens == 10


@pytest.mark.parametrize(("count", "ids"), [(3, [7, 8]), (4, [])])
def test_ids_with_a_gap_before_the_stop_token_are_not_kept(serve, count, ids):
    def script(call):
        call.token("caf", id=7)
        call.token("é", id=8)
        call.finish(tokens=count)

    server = serve(["glm-ocr"], "llamacpp")
    server.script = script
    document = ocrcli.convert(make_image("a.png"), server=server.url, task="text", raw=True)
    assert (document.pages[0].raw[0].token_ids, document.stats.generated_tokens) == (ids, count)


def test_what_a_server_does_not_give_is_not_invented(ocr, serve):
    server, paths = serve(engine="a gateway"), images(2)
    server.script = lambda call: (
        call.refuse(400, "Logprobs is disabled") if "logprobs" in call.body else call.read()
    )
    outcome = ocr("run", *paths, "--server", server.url, "--raw", "-f", "json", "--max-batch", 1)
    document = json.loads(Path("output/2.json").read_text())
    assert "confidence" not in document["pages"][0]["blocks"][0]
    assert document["pages"][0]["raw"][0]["token_ids"] == []
    assert document["stats"]["generated_tokens"] == 10
    assert outcome.err.count("no log-probabilities") == 1
    assert len(server.calls) == 3  # the second page does not ask again


@pytest.mark.parametrize("engine", ["vllm", "a gateway"])
def test_a_reply_cut_at_max_tokens_is_flagged(serve, engine):
    page = read(serve(engine=engine), max_tokens=6)
    assert (page.status, page.blocks[0].content) == ("suspect", "shade")
    assert "token limit of 6, so text may be missing; raise --max-tokens" in page.warnings[0]


def test_a_limit_that_the_context_has_no_room_for_is_left_to_the_server(server):
    first_then(server, lambda call: call.refuse(400, "'max_tokens' is too large: 8192"))
    page = read(server, max_tokens=8192)
    assert not any("too large" in warning for warning in page.warnings)
    assert [(call.image.size, call.body.get("max_tokens")) for call in server.calls] == [
        ((60, 80), 8192),
        ((60, 80), None),
    ]


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (413, "<html>"),
        (400, "an image of 6084 tokens exceeds the pre-allocated encoder cache size"),
        (400, "request (9000 tokens) exceeds the available context size"),
    ],
)
def test_a_too_large_image_is_shrunk_and_its_page_flagged(server, status, said):
    server.script = lambda call: call.refuse(status, said) if call.image.height > 45 else call.read()
    page = read(server)
    assert (page.status, page.blocks[0].content) == ("suspect", "shade 200")
    assert "read it at 50% of its size" in page.warnings[0]
    assert page.blocks[0].bbox == (6, 16, 54, 24)

    server.script = lambda call: call.refuse(status, said)
    assert read(server).status == "failed"


def test_a_runaway_is_cut_and_its_stream_closed(server):
    hung_up = threading.Event()

    def run_away(call):
        with suppress(ConnectionError):  # the client may hang up before all of it is written
            for _ in range(60):
                for token in ("<text>", "<loc_30><loc_90><loc_200><loc_120>", LEFT[0], "</text>"):
                    call.token(token)
            call.stall()
        hung_up.set()

    first_then(server, run_away, lambda call: call.refuse(400))
    Typeset().add(LEFT[:1]).save("a.png")
    converter = ocrcli.Converter(server=server.url, raw=True, server_timeout=10)
    first = converter.convert("a.png").pages[0].raw[0]
    assert LEFT[0] in first.text
    assert len(first.token_ids) <= 32
    assert hung_up.wait(5)


def _hiding_tokens(call):
    """As llama-server does."""
    for number, text in enumerate(["", "North", "4.5"]):
        call.token(text, id=number)
    call.finish(tokens=6)


def test_llama_server_without_its_flag_fails_the_page(serve):
    server = serve(engine="llamacpp")
    server.script = _hiding_tokens
    page = read(server, resolution="small")
    assert (page.status, len(server.calls)) == ("failed", 1)
    assert "start it with --special" in page.warnings[0]


BOX = "<loc_1><loc_2><loc_30><loc_40>"
HEADER = "<|ref|>text<|/ref|><|det|>[[1, 2, 30, 40]]<|/det|>\n"
OPENING = "the rest of a paragraph that began on the page before, which has no header of its own\n\n"
ROWS = "<table><tr><td>North</td><td>4.5</td></tr></table>"
# The tokens that each model's tokenizer or GGUF file calls special. GLM-OCR's markup has none.
SPECIAL = {
    "granite-docling": r"</?(doctag|text|otsl|formula|code|chart|ched|fcel|nl)>",
    "deepseek-ocr": r"<\|/?(ref|det)\|>|</?t[dr]>",
    "deepseek-ocr-2": r"<\|/?(ref|det)\|>|</?t[dr]>",
    "paddleocr-vl": r"<(fcel|nl)>|<\|LOC_[0-9]+\|>",
}


@pytest.mark.parametrize(
    ("model", "task", "reply"),
    [
        ("granite-docling", "page", f"<doctag><text>{BOX}North</text></doctag>"),
        ("granite-docling", "table", f"<otsl>{BOX}<ched>North<fcel>4.5<nl></otsl>"),
        ("granite-docling", "formula", f"<formula>{BOX}x^2</formula>"),
        ("granite-docling", "code", f"{BOX}<_Python_>print(1)</code>"),
        ("granite-docling", "chart", f"<chart>{BOX}<bar_chart><fcel>North<fcel>4.5<nl></chart>"),
        ("deepseek-ocr", "page", f"{HEADER}North"),
        ("deepseek-ocr", "page", f"{OPENING}{HEADER}North"),
        ("deepseek-ocr", "page", f"{OPENING}{ROWS}"),
        ("deepseek-ocr", "text", f"Berths\n\n{ROWS}"),
        ("deepseek-ocr", "chart", ROWS.replace("<td>", '<td colspan="2">', 1)),
        ("deepseek-ocr-2", "page", f"{OPENING}{HEADER.replace('text', 'figure_title')}North"),
        ("paddleocr-vl", "table", "<fcel>North<fcel>4.5<nl>"),
        ("paddleocr-vl", "spotting", OPENING.strip() + "<|LOC_10|><|LOC_10|><|LOC_90|><|LOC_90|>" * 2),
    ],
)
@pytest.mark.usefixtures("without_repair")
def test_a_reply_fails_its_page_if_and_only_if_it_is_stripped(ocr, serve, model, task, reply):
    server = serve([f"{model}:latest"], "library")
    server.script = lambda call: call.say(reply)
    assert read(server, task=task).status != "failed"

    server.script = lambda call: call.say(re.sub(SPECIAL[model], "", reply))
    outcome = ocr("run", "a.png", "--server", server.url, "--task", task)
    assert (outcome.code, len(server.calls)) == (1, 2)
    assert "leaves out the model's special tokens" in outcome.err


@pytest.mark.parametrize(
    ("model", "task", "reply"),
    [
        ("granite-docling", "table", f"<doctag><text>{BOX}It was no table.</text></doctag>"),
        ("deepseek-ocr", "page", f"rows[[0, 2, 4, 6]]\n\n{HEADER}North"),
        ("deepseek-ocr", "page", f"{HEADER}text[[1, 2, 3, 4]]\n<table>North</table>"),
        ("deepseek-ocr", "text", "<table> opens a table, and </table> closes it."),
        ("deepseek-ocr", "text", "<table><thead><tr><th>North</th></tr></thead></table>"),
        ("paddleocr-vl-1.0", "text", "North"),
        ("paddleocr-vl", "spotting", ""),
        ("glm-ocr", "table", ROWS),
    ],
)
def test_a_sound_reply_that_looks_stripped_is_kept(serve, model, task, reply):
    server = serve([f"{model}:latest"], "library")
    server.script = lambda call: call.say(reply)
    assert read(server, task=task).status != "failed"


def test_granite_without_its_tokens_ends_the_run_at_the_known_line(ocr, serve, monkeypatch):
    monkeypatch.delenv("OCR_NO_VERIFY")
    server = serve(["ibm/granite-docling:258m"], "ibm")
    server.script = lambda call: call.say(BOX + LINE)
    outcome = ocr("run", *images(2), "--server", server.url)
    assert (outcome.code, len(server.calls)) == (3, 1)
    assert "Ollama cannot be told to keep them" in outcome.errors[0]


def test_a_reply_cut_off_before_its_first_special_token_is_not_called_stripped(serve):
    server = serve(["paddleocr-vl:latest"], "library")
    server.script = lambda call: call.say(f"{OPENING}<|LOC_10|>")
    assert read(server, task="spotting", max_tokens=6).status == "suspect"


@pytest.mark.parametrize(
    ("name", "owner", "said"),
    [
        ("deepseek-ocr:3b", "library", "Ollama cannot be told to keep them"),
        ("hf.co/ggml-org/DeepSeek-OCR-GGUF:Q8_0", "ggml-org", "Ollama cannot be told to keep them"),
        ("deepseek-ocr", "organization_owner", "LM Studio cannot be told to keep them"),
        ("ggml-org/DeepSeek-OCR-GGUF:Q8_0", "llamacpp", "start it with --special"),
        ("deepseek-ai/DeepSeek-OCR", "deepseek-ai", "set it to keep them"),
    ],
)
def test_the_remedy_for_stripped_tokens_fits_the_server(serve, name, owner, said):
    server = serve([name], owner)
    server.script = lambda call: call.say("table[[1, 2, 3, 4]]\nNorth4.5")
    assert said in read(server).warnings[0]


def test_each_server_reads_the_known_line_first(ocr, serve, monkeypatch):
    monkeypatch.delenv("OCR_NO_VERIFY")
    good, bad, paths = serve(), serve(), images(2)
    first_then(good, lambda call: call.say(element("text", LINE, (39, 48, 190, 84))))
    bad.script = lambda call: call.say("!!!!")
    assert ocr("run", *paths, "--server", bad.url, "--server", good.url, "-f", "json").code == 0
    assert texts(pages_of(paths)) == ["shade 1", "shade 2"]
    assert len(good.calls) == 3

    outcome = ocr("run", *paths, "--server", bad.url)
    assert outcome.code == 3
    assert "as '!!!!', so its text cannot be trusted" in outcome.errors[0]


def test_a_process_needs_no_torch_and_no_weights_and_heeds_ctrl_c(server, tmp_path, monkeypatch):
    stalled = threading.Event()

    def stall(call):
        stalled.set()
        call.stall()

    server.script = lambda call: stall(call) if call.shade == 200 else call.read()
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("OCR_DEVICE", "auto")
    program = "import sys; sys.modules['torch'] = None; from ocrcli.cli.main import main; main()"
    paths = [make_pdf("a.pdf", [10]), make_image("b.png", 200)]
    with subprocess.Popen(
        [sys.executable, "-c", program, "run", *paths, "--server", server.url],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            assert any(line.startswith("Wrote") for line in process.stderr)
            assert stalled.wait(20)
            process.send_signal(signal.SIGINT)
            assert process.wait(10) == 130
        finally:
            process.kill()
    assert "shade 10" in Path("output/a.md").read_text()
    assert not (tmp_path / "hub").exists()
