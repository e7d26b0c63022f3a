"""What the model cards say."""

import pytest

from ocrcli.catalog.cards import all_cards
from ocrcli.pipeline.checks.scripts import lacking_script


@pytest.mark.parametrize(("script", "text"), [("Bengali", "বাংলা ভাষার একটি বাক্য"), ("Tibetan", "བོད་ཀྱི་སྐད་ཡིག")])
def test_paddleocr_vl_reads_bengali_and_tibetan_from_release_1_5(script, text):
    releases = ("paddleocr-vl-1.0", "paddleocr-vl-1.5", "paddleocr-vl")
    assert [lacking_script(text, all_cards()[name]) for name in releases] == [script, None, None]
