# SPDX-License-Identifier: MIT
"""The code of a package's README, so that the tests run what users copy."""
import re

import tap


def blocks(package, language):
    text = (tap.ROOT / "userspace/clients" / package / "README.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)
