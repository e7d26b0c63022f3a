"""From a layout model's detections to regions in reading order, and their crops."""

import json
import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from stand_ins import CORPUS, needs_shared, noise

from ocrcli.core.geometry import share_inside
from ocrcli.layout.crops import cut_region
from ocrcli.layout.detections import layout_input, regions_of
from ocrcli.layout.doclayout import confident
from ocrcli.layout.filtering import filter_regions
from ocrcli.layout.order import reading_order
from ocrcli.layout.regions import DOCLAYOUT_LABELS, Region
from ocrcli.models.doclayout import Queries

RECORDED = CORPUS / "model-outputs/paddleocr-vl/pipeline"
PAGES = ["paddleocr_vl_demo", *(f"nougat_{number}" for number in (0, 4, 5, 6, 9, 12, 14, 16))]


def recorded(name):
    page = json.loads((RECORDED / f"{name}_res.json").read_bytes())
    size = (page["width"], page["height"]) if "width" in page else Image.open(RECORDED / f"{name}.png").size
    return page["layout_det_res"]["boxes"], page["parsing_res_list"], size


def as_network_output(detections, width, height):
    """The detections, shuffled among weak ones and weaker doubles, as the network gives them."""
    doubles = [box | {"score": 0.305, "coordinate": np.add(box["coordinate"], 1)} for box in detections[::3]]
    weak = [{"cls_id": 22, "score": 0.29, "coordinate": [0, 0, width, height]}]
    queries = list(enumerate(detections + doubles + weak))
    random.Random(0).shuffle(queries)
    logits, masks = torch.full((len(queries), 25), -9.0), torch.full((len(queries), 200, 200), -9.0)
    for query, (_, box) in enumerate(queries):
        logits[query, box["cls_id"]] = torch.tensor(box["score"]).logit()
        if "polygon_points" in box:
            outline = Image.new("1", (200, 200))
            ImageDraw.Draw(outline).polygon(
                [(x * 200 / width, y * 200 / height) for x, y in box["polygon_points"]], 1
            )
            masks[query][np.array(outline)] = 9.0
    corners = torch.tensor(np.array([box["coordinate"] for _, box in queries]) / ((width, height) * 2))
    boxes = torch.cat([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]], dim=1)
    ranks = torch.tensor([float(rank) for rank, _ in queries])
    order = 9 * (ranks - ranks[:, None]).sign()
    return Queries(logits[None], boxes[None], order[None], None, torch.eye(len(ranks))[None], masks[None])


@needs_shared
@pytest.mark.parametrize("name", PAGES)
def test_recorded_detections_give_the_vendors_blocks_in_its_order(name):
    detections, blocks, size = recorded(name)
    assert all(list(DOCLAYOUT_LABELS)[box["cls_id"]] == box["label"] for box in detections)
    regions = regions_of(*confident(as_network_output(detections, *size)), *size)
    assert [region.label for region in regions] == [block["block_label"] for block in blocks]
    for region, block in zip(regions, blocks, strict=True):
        assert region.box == pytest.approx(block["block_bbox"], abs=5)


@needs_shared
@pytest.mark.parametrize("name", ["nougat_4", "nougat_9", "nougat_12"])
def test_order_from_boxes_alone_is_the_vendors_on_plain_pages(name):
    regions = [Region(block["block_label"], block["block_bbox"]) for block in recorded(name)[1]]
    assert reading_order(random.Random(0).sample(regions, len(regions))) == regions


def filtered(*regions):
    return [(region.label, region.box) for region in filter_regions([Region(*r) for r in regions], 100, 200)]


def test_what_sticks_out_of_a_dropped_box_is_still_read():
    assert filtered(("text", (0, 0, 80, 50)), ("footnote", (10, 30, 70, 55))) == [("text", (0, 0, 80, 55))]


def test_two_boxes_cannot_remove_each_other():
    assert len(filtered(("doc_title", (0, 0, 80, 20)), ("paragraph_title", (0, 1, 80, 21)))) == 1


def test_a_list_of_references_gives_way_to_its_entries_only_if_it_has_any():
    whole, entry = ("reference", (0, 0, 90, 90)), ("reference_content", (0, 0, 90, 20))
    assert (filtered(whole, entry), filtered(whole)) == ([entry], [whole])


def test_pictures():
    backdrop, text = ("image", (0, 0, 100, 190)), ("text", (10, 10, 40, 20))
    assert (filtered(backdrop, text), filtered(backdrop)) == ([text], [backdrop])
    photo, chart = ("image", (0, 0, 50, 50)), ("chart", (0, 0, 50, 50))
    assert (filtered(photo, text), filtered(chart, text)) == ([photo, text], [chart])
    assert filtered(("text", (0, 0, 5, 50)), text) == [text]


def test_no_text_gives_way_to_what_would_not_be_written():
    chart, caption, table = (
        ("chart", (0, 0, 90, 90)),
        ("figure_title", (5, 5, 80, 15)),
        ("table", (0, 0, 90, 90)),
    )
    assert filtered(chart, caption) == [chart, caption]
    assert filtered(chart, table) == [chart, table]
    assert filtered(("footer", (0, 170, 90, 198)), ("footnote", (0, 172, 88, 185))) == [
        ("footnote", (0, 170, 90, 198))
    ]


def slanted_lines():
    """Two lines at 45 degrees, whose boxes overlap though they do not."""
    rows, columns = np.indices((50, 50))
    lower, upper = (abs(rows - columns - shift) <= 1 for shift in (7, 0))
    return [Region("text", (0, 14, 86, 100), 1.0, lower), Region("text", (0, 0, 100, 100), 0.9, upper)]


def test_a_neighbour_is_whitened_out_of_a_crop_and_nothing_else_is():
    lower, upper = slanted_lines()
    crop, _ = cut_region(Image.new("RGB", (100, 100)), upper, [lower, upper])
    own, neighbours, nobodys = (crop.getpixel(place)[0] for place in [(50, 50), (36, 50), (90, 10)])
    assert (own, neighbours, nobodys) == (0, 255, 0)


def test_a_formula_is_trimmed_and_a_thin_line_is_padded():
    page = Image.new("RGB", (3000, 100), "white")
    page.paste((170, 170, 170), (40, 20, 70, 30))
    assert cut_region(page, Region("display_formula", (10, 10, 90, 50)), [])[1] == (40, 20, 70, 30)
    crop, box = cut_region(page, Region("text", (0, 50, 3000, 60)), [])
    assert (crop.size, box) == ((3000, 30), (0, 40, 3000, 70))


@pytest.mark.parametrize("size", [(1, 1), (30, 50), (800, 800), (1191, 1684), (2500, 40)])
def test_the_page_is_squashed_as_torch_does_without_antialiasing(size):
    page = noise(size)
    pixels = torch.tensor(np.array(page)).permute(2, 0, 1)[None].double()
    exact = torch.nn.functional.interpolate(pixels, (800, 800), mode="bicubic").clamp(0, 255)
    assert abs(layout_input(page) - exact[0].permute(1, 2, 0).numpy()).max() < 0.501


def test_columns_are_read_down_and_what_spans_them_in_its_turn():
    page = [
        ("header", (0, 0, 30, 5)),
        ("doc_title", (20, 10, 80, 20)),
        *(("text", (left, top, left + 45, top + 15)) for left in (0, 55) for top in (30, 50)),
        ("paragraph_title", (0, 70, 20, 75)),
        ("table", (0, 80, 100, 100)),
        *(("text", (left, top, left + 30, top + 15)) for left in (0, 35, 70) for top in (110, 130)),
        ("footer", (0, 190, 10, 195)),
    ]
    regions = [Region(*region) for region in page]
    assert reading_order(regions[::-1]) == regions


def test_what_is_centred_or_set_right_is_no_column():
    boxes = [
        (220, 50, 380, 80),
        (450, 90, 550, 110),
        (50, 150, 200, 200),
        (250, 205, 350, 215),
        (50, 220, 210, 400),
    ]
    regions = [Region("text", box) for box in boxes]
    assert reading_order(regions[::-1]) == regions


CORNERS = st.tuples(st.integers(0, 80), st.integers(0, 180), st.integers(6, 90), st.integers(6, 90))
BOXES = CORNERS.map(lambda c: (c[0], c[1], min(c[0] + c[2], 100), min(c[1] + c[3], 200)))
TEXT_LABELS = st.sampled_from(
    ["text", "table", "inline_formula", "display_formula", "paragraph_title", "header"]
)


@given(st.lists(st.builds(Region, TEXT_LABELS, BOXES), max_size=12))
def test_no_detection_is_lost_and_ordering_keeps_them_all(regions):
    kept = filter_regions(regions, 100, 200)
    for region in regions:  # a double may stick out of the one that it gives way to
        assert max(share_inside(region.box, other.box) for other in kept) >= 0.6
    assert sorted(map(id, reading_order(regions))) == sorted(map(id, regions))
