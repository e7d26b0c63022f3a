"""Signs in a reply itself that it does not hold all that the model was shown."""

from ocrcli.document import Block, Box
from ocrcli.readers.base import Reply


def doubts(reply: Reply, blocks: list[Block], max_tokens: int | None, region: Box | None = None) -> list[str]:
    """`region` is None for a reply to the whole page."""
    where = f" for the region at {list(region)}" if region else ""
    if reply.error:
        return [f"there is no reply{where}: {reply.error}" if region else reply.error]
    if not reply.stopped:
        count = len(reply.token_ids)
        remedy = "raise --max-tokens" if count == max_tokens else "the model may have been repeating itself"
        return [
            f"the reply{where} was cut off at the token limit of {count}, so text may be missing; {remedy}"
        ]
    if not blocks:
        return ["the model found nothing on this page"]
    found = [
        f"the model found a {block.type} block at {list(block.bbox)} but wrote nothing for it"
        for block in blocks
        if block.type not in ("figure", "checkbox") and not block.content.strip()
    ]
    if reply.overruled:
        found.append(
            f"the rule against loops changed {reply.overruled} token(s) of the reply{where}, "
            "so a passage that repeats may be wrong"
        )
    return found
