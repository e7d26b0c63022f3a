"""Signs in a reply itself that it does not hold the whole page."""

from ocrcli.document import Block
from ocrcli.readers.base import Reply


def doubts(reply: Reply, blocks: list[Block], max_tokens: int | None) -> list[str]:
    if not reply.stopped:
        count = len(reply.token_ids)
        remedy = "raise --max-tokens" if count == max_tokens else "the model may have been repeating itself"
        return [f"the reply was cut off at the token limit of {count}, so text may be missing; {remedy}"]
    if not blocks:
        return ["the model found nothing on this page"]
    return [
        f"the model found a {block.type} block at {list(block.bbox)} but wrote nothing for it"
        for block in blocks
        if block.type not in ("figure", "checkbox") and not block.content.strip()
    ]
