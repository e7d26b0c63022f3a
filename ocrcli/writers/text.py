"""A document as plain text."""

from ocrcli.core.document import Block, DocumentRecord
from ocrcli.pipeline.assemble.passages import passages_by_page
from ocrcli.writers.doubts import doubts_in_brief
from ocrcli.writers.inline.plain import plain_block, with_unicode_scripts
from ocrcli.writers.markdown import is_item

_DEEPEST_INDENT = 9  # levels. An edited JSON result may give an item any level


def to_text(document: DocumentRecord, page_markers: bool) -> str:
    text, was_item = [], False
    for page, passages in passages_by_page(document):
        if page.status in ("suspect", "failed"):
            text.append(f"\n\n[page {page.number} {page.status}: {doubts_in_brief(page)}]")
        elif page_markers:
            text.append(f"\n\n[page {page.number}]")
        for block in (passage.block for passage in passages if passage.block.content.strip()):
            in_list = is_item(block)
            text += ["\n" if in_list and was_item else "\n\n", _item(block) if in_list else _text(block)]
            was_item = in_list
    return "".join(text).lstrip("\n") + "\n" if text else ""


def _item(block: Block) -> str:
    sign = (block.marker or "-") if block.checked is None else "[x]" if block.checked else "[ ]"
    return f"{'  ' * min((block.level or 1) - 1, _DEEPEST_INDENT)}{sign} {_text(block)}"


def _text(block: Block) -> str:
    text = plain_block(block)
    return text if block.type in ("code", "formula") else with_unicode_scripts(text)
