"""Figures, and the words on them."""

from layer_pages import PROSE, blocks, new_page, noise, read, with_prose

from ocrcli.core.words import PageWords, Style, Word, box_of
from ocrcli.layout.pictures import figure_blocks, with_pictures
from ocrcli.layout.regions import Region
from ocrcli.layout.styles import add_styles


def test_a_picture_holds_its_labels_and_a_backdrop_holds_nothing():
    page = new_page()
    page.insert_image(page.rect, stream=noise(alpha=30))
    page.insert_image((100, 170, 260, 330), stream=noise(alpha=90))
    page.insert_text((150, 250), "North pier")
    layer = read(with_prose(page))
    assert [(block.type, block.content) for block in blocks(layer)] == [
        ("text", PROSE),
        ("figure", "North pier"),
    ]
    assert blocks(layer)[1].bbox == (200, 340, 520, 660)
    assert not any(region.needs_model for region in layer.regions)


class Drawing:
    """A page of bare words and strokes."""

    def __init__(self):
        self.words, self.strokes = [], []

    def write(self, text, left, top, font="Sans", **fields):
        """Add a line of 10-point type, and return its words."""
        line = []
        for word in text.split():
            box = (left, top, left + 5 * len(word), top + 9.5)
            line.append(Word(word, box, line=len(self.words), font=font, **fields))
            left = box[2] + 3
        self.words += line
        return line

    def chart(self, left, top, name):
        """Add a chart with a scale and a legend whose rows are not the scale's, and return its words."""
        start = len(self.words)
        self.strokes += [(left + 20, top, left + 21, top + 90), (left + 20, top + 90, left + 150, top + 91)]
        for step in range(3):
            self.write(str(10 * step), left + 5, top + 80 - 40 * step)
        for text, down in ((f"{name} of", 8), ("the north", 19), ("Others", 50)):
            self.write(text, left + 100, top + down)
        self.write("2020", left + 30, top + 95)
        return self.words[start:]

    def regions(self, *labelled):
        regions = [Region(label, box_of(words), words=words) for label, words in labelled]
        found = with_pictures(regions, PageWords(self.words, (600, 600), drawings=self.strokes))
        return [(region.label, figure_blocks(region)[0].content.split("\n")) for region in found]


def labels(name):
    return ["20", "10", "0", f"{name} of the north", "Others", "2020"]


def test_labels_stay_whole_and_a_scale_and_a_legend_stay_together():
    page = Drawing()
    assert page.regions(("image", page.chart(40, 40, "Ports"))) == [("image", labels("Ports"))]


def test_charts_side_by_side_are_figures_of_their_own_and_their_caption_is_text():
    page = Drawing()
    words = (
        page.chart(40, 40, "Ports") + page.write("Figure 2. Visits", 40, 160) + page.chart(240, 40, "Piers")
    )
    page.strokes.append((0, 30, 600, 170))  # a band across the page
    assert page.regions(("image", words)) == [
        ("image", labels("Ports")),
        ("image", labels("Piers")),
        ("text", ["Figure 2. Visits"]),
    ]


def test_level_bars_are_one_chart_and_each_name_is_read_with_its_value():
    page = Drawing()
    for bar in range(12):
        page.write("Pier", 40, 40 + 14 * bar)
        page.strokes.append((70, 40 + 14 * bar, 200 + 9 * bar, 50 + 14 * bar))
    for bar in range(12):
        page.write(f"{bar}%", 205 + 9 * bar, 40 + 14 * bar)
    assert page.regions(("image", page.words)) == [
        ("image", [t for n in range(12) for t in ("Pier", f"{n}%")])
    ]


def test_a_chart_takes_its_stray_labels_and_gives_up_prose():
    page = Drawing()
    title, chart = page.write("Visits", 100, 25), page.chart(40, 40, "Ports")
    value, axis = page.write("17", 70, 105), page.write("Year", 100, 150)
    sentence = page.write("The board said:", 40, 200, font="Serif")
    prose = page.write("word " * 20, 40, 220, font="Serif")
    found = page.regions(
        ("paragraph_title", title),
        ("image", chart + sentence),
        ("table", value),
        ("text", axis),
        ("text", prose),
    )
    assert found[0] == ("image", ["Visits", *labels("Ports")[:-1], "17", "2020", "Year"])
    assert found[2:] == [("text", ["The board said:"])]


def test_a_label_keeps_only_the_styles_that_say_something():
    page = Drawing()
    page.write("Pier", 40, 80, style=Style(bold=True))
    page.write("Old", 140, 40, style=Style(struck=True))
    region = Region("image", box_of(page.words), words=page.words)
    region.blocks = figure_blocks(region)
    add_styles(region)
    assert [run.model_dump(exclude_none=True) for run in region.blocks[0].runs] == [
        {"text": "Old", "struck": True},
        {"text": "\nPier"},
    ]
