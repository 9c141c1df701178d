# SPDX-License-Identifier: MIT
"""The Kubernetes manifests, prepared as docs/containers.md says."""
import functools
import shutil
import subprocess
from pathlib import Path

import tap


def unpacked(package):
    return Path(subprocess.check_output([tap.ROOT / "scripts/unpack", package], text=True).strip())


@functools.cache
def kubectl():
    """Debian 12's is too old for today's servers."""
    return unpacked("kubectl/trixie") / "usr/bin/kubectl"


def prepare(way, folder, replacements):
    """Returns an edited copy of one of the two folders."""
    copy = shutil.copytree(tap.ROOT / "packaging/containers/kubernetes" / way, folder / way)
    text = (copy / "kustomization.yaml").read_text()
    for old, new in replacements.items():
        assert old in text, old
        text = text.replace(old, new)
    (copy / "kustomization.yaml").write_text(text)
    (copy / "tokens").write_text("0123456789abcdef\n")
    (copy / "store.env").write_text("SNOWFLAKE_STORE_PASSWORD=secret\n")
    return copy
