"""The checks hold beyond English: a right reading passes, and one cut short or doubled does not."""

# ruff: noqa: RUF001 (Chinese has its own comma)

import re
from functools import cache
from itertools import cycle, islice

import numpy as np
import pymupdf
import pytest
from detectors import script_layout
from PIL import Image
from stand_ins import reply_of
from typeset import LEFT, Typeset, read_page, texts, unsure

from ocrcli.core.geometry import share_inside
from ocrcli.layout.regions import Region
from ocrcli.sources.ink.cutting import box_of, cut, lines_of
from ocrcli.sources.ink.orientation import Orientation
from ocrcli.sources.ink.sheet import oriented_sheet
from ocrcli.sources.ink.splitting import split_sheet

pytestmark = pytest.mark.usefixtures("drawing_here")

# Two paragraphs each, with a bar where a line ends.
JAPANESE = (
    "港の水深は干潮の時に測量され、結果は|水先案内人の航海日誌に記録された。",
    "外側の防波堤の工事は秋の強風が収まり、|石材が運び込まれてから始める予定だ。",
)
SAMPLES = {
    "Chinese": (
        "港口的水深是在退潮时测量的，所有数据都|记在领航员随船携带的航海日志里。",
        "外侧防波堤的工程要等秋天的大风过去，|石料全部运到码头以后才能开始。",
    ),
    "Chinese with Latin": (
        "两个浮标向北漂移了约 140 米，GPS 记录|已在 2031 年 5 月交给 Harbour Trust 保存。",
        "拖船 North Star 用了 36 小时把浮标送回|原位，费用共计 12,500 元，由 Port Office 支付。",
    ),
    "Japanese": JAPANESE,
    "vertical Japanese": JAPANESE,
    "Korean": (
        "항구의 수심은 썰물 때 측정하였고 그 결과는 |모두 도선사의 항해 일지에 기록하였다.",
        "바깥 방파제 공사는 가을 강풍이 지나가고 |석재가 도착한 뒤에 시작할 예정이다.",
    ),
    "Thai": (
        "เจ้าหน้าที่วัดความลึกของท่าเรือในเวลาน้ำลง|และจดตัวเลขทั้งหมดไว้ในสมุดของคนนำร่อง",
        "งานสร้างกำแพงด้านนอกจะเริ่มเมื่อลมแรงสงบลง|และเรือนำก้อนหินมาส่งถึงท่าครบแล้ว",
    ),
    "Hindi": (
        "बंदरगाह की गहराई भाटे के समय मापी गई और |सारे आँकड़े नाविक की पुस्तिका में लिखे गए। |"
        "रात को हवा तेज़ थी और नाव घाट से दूर जा कर रेत पर रुक गई थी। |"
        "सुबह होते ही दो लोग उसे रस्सी से खींच कर फिर से घाट तक ले आए। |"
        "तब से हर दिन शाम को नाव की जाँच की जाती है।",
        "बाहरी दीवार का काम तब शुरू होगा जब तेज़ हवाएँ |थम जाएँगी और पत्थर किनारे पर पहुँच जाएँगे।",
    ),
    "Bengali": (
        "ভাটার সময় বন্দরের গভীরতা মাপা হয়েছিল এবং |সব হিসাব নাবিকের খাতায় লিখে রাখা হয়েছে।",
        "ঝড় থেমে গেলে আর পাথর ঘাটে এসে পৌঁছালে |বাইরের দেয়ালের কাজ শুরু করা হবে।",
    ),
    "Tamil": (
        "துறைமுகத்தின் ஆழம் காலையில் அளக்கப்பட்டு |மாலுமியின் ஏட்டில் எழுதப்பட்டது.",
        "காற்று ஓய்ந்து கற்கள் வந்த பிறகு வெளிச் |சுவரின் வேலை தொடங்கும்.",
    ),
    "Arabic": (
        "قيس عمق الميناء في وقت الجزر وسجلت كل الأرقام |في الدفتر الذي يحمله المرشد على متن السفينة",
        "سيبدأ العمل في الجدار الخارجي بعد أن تهدأ رياح |الخريف وتصل الحجارة كلها إلى رصيف الميناء",
    ),
}
MISTAKES = {
    "cut short": (lambda text: text[: round(0.3 * len(text))], "too short for its ink"),
    "doubled": (lambda text: f"{text} {text}", "too long for its ink"),
}
MODELS = {
    "by regions": ("-m", "paddleocr-vl"),
    "whole": ("-m", "paddleocr-vl", "--layout", "none"),
    "with boxes": ("-m", "deepseek-ocr"),
}
SIZE = (1400, 720)
EM = 26


def drawn(html, width, height, colour="black"):
    """The ink alone, in the fonts that PyMuPDF ships."""
    with pymupdf.open() as pdf:
        page = pdf.new_page(width=width, height=height)
        page.insert_htmlbox(
            page.rect, html, css=f"* {{font-size: {EM}px; line-height: 1.6; color: {colour}}}"
        )
        pixels = page.get_pixmap()
    image = Image.frombytes("RGB", (width, height), pixels.samples)
    return image.crop(Image.eval(image, lambda shade: 255 - shade).getbbox())


def drawn_downwards(lines, colour="black"):
    """The lines run down the page, and follow one another from the right."""
    pitch, longest = round(1.7 * EM), max(map(len, lines))
    with pymupdf.open() as pdf:
        page = pdf.new_page(width=pitch * (len(lines) - 1) + EM, height=EM * longest + 4)
        writer = pymupdf.TextWriter(page.rect, color=pymupdf.pdfcolor[colour])
        for column, line in enumerate(reversed(lines)):
            for row, character in enumerate(line):
                writer.append((pitch * column, EM * (row + 0.9)), character, cjk_font(), EM)
        writer.write_text(page)
        pixels = page.get_pixmap()
    return Image.frombytes("RGB", (pixels.width, pixels.height), pixels.samples)


@cache
def cjk_font():
    return pymupdf.Font("cjk")


class Scan:
    """A page whose first paragraph is dark red and whose second is dark blue, so that a crop tells which."""

    def __init__(self, paragraphs, is_vertical=False):
        self.texts = [paragraph.replace("|", "") for paragraph in paragraphs]
        self.image, self.boxes, self.is_vertical = Image.new("RGB", SIZE, "white"), [], is_vertical
        for place, (paragraph, colour) in enumerate(zip(paragraphs, ("maroon", "navy"), strict=True)):
            if is_vertical:  # as in a book, with no extra space between paragraphs
                ink, corner = drawn_downwards(paragraph.split("|"), colour), (700 - 88 * place, 100)
            else:
                ink, corner = (
                    drawn(paragraph.replace("|", "<br>"), 1000, 300, colour),
                    (100, 100 + 240 * place),
                )
            self.image.paste(ink, corner)
            self.boxes.append(tuple(np.add(corner * 2, (-3, -3, ink.width + 3, ink.height + 3)).tolist()))

    def shown(self, request):
        """The paragraphs that a request's image has ink of."""
        red, _, blue = np.asarray(request.image, int).T
        return [place for place, tint in enumerate((red - blue, blue - red)) if (tint > 60).sum() > 50]

    def model(self, mistake=str):
        """A reader's script, which makes the mistake in the second paragraph, the first time only."""
        mistakes = iter([mistake])

        def script(request):
            shown = self.shown(request)
            if (request.max_tokens or 100) < 100:  # one line, to settle which way up the page is
                reply = reply_of(self.texts[shown[0]][:20])
                is_upright = (request.image.height > request.image.width) == self.is_vertical
                return reply if is_upright else unsure(reply)
            read = {place: self.texts[place] for place in shown}
            if 1 in read:
                read[1] = next(mistakes, str)(read[1])
            if "grounding" in request.instruction:
                read = {place: self._heading(place) + text for place, text in read.items()}
            text = "\n\n".join(read.values())
            ends = (
                end for end in range(16, len(text), 16) if request.has_ended and request.has_ended(text[:end])
            )
            return reply_of(text[: next(ends, None)])

        return script

    def _heading(self, place):
        box = [round(999 * side / size) for side, size in zip(self.boxes[place], SIZE * 2, strict=True)]
        return f"<|ref|>text<|/ref|><|det|>[{box}]<|/det|>\n"


@cache
def scan_of(language):
    return Scan(SAMPLES[language], language.startswith("vertical"))


@pytest.fixture
def read(ocr, reader, monkeypatch):
    def run(scan, script, model, *flags):
        regions = [Region("text", box) for box in scan.boxes]
        script_layout(monkeypatch, regions, scan.image.size)
        reader.script = script
        scan.image.save("a.png", compress_level=1)
        return read_page(ocr, "a.png", "--raw", *MODELS[model], *flags)

    return run


def model_for(language):
    """Takes the models in turn, to keep the tests few."""
    return "with boxes" if [*SAMPLES].index(language) % 2 else "by regions"


def readings(page):
    """Its replies, less those about which way up it is."""
    return [reply for reply in page["raw"] if len(reply["text"]) != 20]


@pytest.mark.parametrize("language", SAMPLES)
def test_a_right_reading_is_ok_and_is_not_read_again(read, language):
    scan, model = scan_of(language), model_for(language)
    page = read(scan, scan.model(), model)
    assert (page["status"], page["rotation"], texts(page)) == ("ok", 0, scan.texts)
    assert len(readings(page)) == (2 if model == "by regions" else 1)


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("language", SAMPLES)
def test_a_paragraph_that_misfits_its_ink_is_read_again(read, language, mistake):
    scan = scan_of(language)
    page = read(scan, scan.model(MISTAKES[mistake][0]), model_for(language))
    assert (page["status"], texts(page)) == ("ok", scan.texts)


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("language", ["Chinese", "vertical Japanese", "Korean", "Thai", "Hindi"])
def test_without_repair_that_paragraph_alone_is_reported(read, language, mistake):
    scan, (change, reason) = scan_of(language), MISTAKES[mistake]
    (doubt,) = read(scan, scan.model(change), "by regions", "--no-repair")["doubts"]
    assert reason in doubt["reason"]
    assert [share_inside(box, doubt["bbox"]) > 0.8 for box in scan.boxes] == [False, True]


@pytest.mark.parametrize("language", ["Chinese", "Hindi"])
def test_a_page_that_is_read_whole_with_no_boxes_is_held_against_all_its_ink(read, language):
    scan = scan_of(language)
    text = "\n\n".join(scan.texts)
    replies = [text, *(change(text) for change, _ in MISTAKES.values())]
    pages = [read(scan, lambda _, own=own: reply_of(own), "whole", "--no-repair") for own in replies]
    assert [page["status"] for page in pages] == ["ok", "suspect", "suspect"]


def test_a_page_that_repeats_itself_in_hindi_is_not_stopped_as_a_loop(read):
    scan = Scan(["|".join(["वह घर से आ कर नाव पर जा कर सो जाता है और फिर से उठ कर "] * 5)] * 2)
    page = read(scan, scan.model(), "by regions")
    assert (page["status"], texts(page)) == ("ok", [text.strip() for text in scan.texts])


def test_a_loop_in_chinese_is_stopped_before_it_has_doubled_the_page(read):
    scan = Scan([f"{paragraph}|{paragraph}" for paragraph in SAMPLES["Chinese"]])
    page = read(scan, scan.model(lambda _: "港口的水深是在退潮时测量的" * 100), "by regions")
    assert texts(page) == scan.texts
    assert max(len(reply["text"]) for reply in page["raw"]) < 2 * len(scan.texts[1])


def vertical_lines(total):
    return [*islice(cycle("|".join(JAPANESE).split("|")), total)]


def test_vertical_writing_is_cut_between_its_lines_from_the_right():
    image = Image.new("RGB", SIZE, "white")
    image.paste(drawn_downwards(vertical_lines(8)), (500, 100))
    pieces = cut(oriented_sheet(image, Orientation()).writing, lambda runs: len(lines_of(runs)) <= 4)
    right, left = map(box_of, pieces)
    assert left[2] < right[0]
    assert all(box[3] - box[1] > 17 * EM for box in (left, right))


def test_a_long_scroll_of_vertical_writing_is_split_from_the_right():
    image, ink = Image.new("RGB", (7200, 600), "white"), drawn_downwards(vertical_lines(4))
    for left in range(80, 7000, 352):
        image.paste(ink, (left, 50))
    lefts, tops, _, bottoms = zip(*split_sheet(oriented_sheet(image, Orientation())), strict=True)
    assert len(lefts) > 1
    assert [*lefts] == sorted(lefts, reverse=True)
    assert max(tops) <= 50 < 50 + 18 * EM <= min(bottoms)


def test_sideways_capitals_are_not_taken_for_vertical_writing():
    image = Typeset().add([re.sub("[IL]", "H", line.upper()) for line in LEFT]).image
    assert not any(run.is_vertical for run in oriented_sheet(image, Orientation(90)).runs)


def test_two_columns_of_hindi_are_cut_at_their_gutter():
    image = Image.new("RGB", SIZE, "white")
    ink = drawn("<br>".join(SAMPLES["Hindi"]).replace("|", "<br>"), 1000, 300)
    for left in (100, 750):
        image.paste(ink, (left, 100))
    runs = oriented_sheet(image, Orientation()).writing
    first, second = map(box_of, cut(runs, lambda part: len(part) < len(runs)))
    assert first[2] < second[0]
