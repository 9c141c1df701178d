# SPDX-License-Identifier: MIT
"""The commands of the docs, for tests that run them as they stand."""
import re

import tap


def recipe(page, heading, index=0, language="sh"):
    """A block of code after a heading."""
    text = (tap.ROOT / "docs" / page).read_text()
    after = re.split(rf"(?m)^#+ {heading}$", text)[1]
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", after)[index]
