"""Figures, and the words on them."""

from layer_pages import (
    PROSE,
    blocks,
    new_page,
    noise,
    read,
    with_prose,
)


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
