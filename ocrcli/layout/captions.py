"""Tells a caption by its first words."""

import re

_NAME = r"tab(?:le|leau|elle|la|ela|ella|el)?|fig(?:ure|ura)?|abb(?:ildung)?|cuadro|[图圖図表표]|그림"
_ALSO_OF_A_SECTION = "exhibit|chart|diagram|graph|map|plate|illustration|photo"
_NUMBER = r"(?:[A-Z]{0,2}[-.]?\d+(?:[-.]\d+)*[a-z]?(?![a-z\d]|[-.]\d)|[IVX]+\b)"
_IN_A_SENTENCE = r"[,;)]| (?:\(\w+\) )?[a-z]{2}|[\u3040-\ud7af]"  # the last is Chinese, Japanese or Korean
# "Figure 2: Sales", but not "Figure 2 shows" or "Table 1, above". The group `doubtful` holds a name that a
# part of a document may have too, as "Exhibit 2" does in a contract.
CAPTION = re.compile(
    rf"(?i:{_NAME}) ?:|\[?(?i:{_NAME}|(?P<doubtful>{_ALSO_OF_A_SECTION}))\.? ?{_NUMBER}(?!{_IN_A_SENTENCE})"
)
