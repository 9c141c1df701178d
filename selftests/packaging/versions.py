#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""What a build calls itself, from each kind of source tree."""
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import tap

GIT = "git -c user.name=t -c user.email=t@invalid"


class Versions(unittest.TestCase):
    def setUp(self):
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in "scripts/version", "packaging/dist", ".gitattributes", ".gitignore":
            (self.top / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(tap.ROOT / name, self.top / "tree" / name)
        self.commit = self.sh(f"echo 1.2.3 >VERSION; git init -q; git add .; {GIT} commit -qm t;"
                              " git rev-parse HEAD")[:7]

    def sh(self, script):
        return subprocess.check_output(["sh", "-ec", script], cwd=self.top / "tree", text=True,
                                       env={"PATH": "/usr/bin:/bin"}, stderr=subprocess.PIPE)

    def check_all_say(self, version):
        said = self.sh("""scripts/version
            packaging/dist ../dist.tar.gz >/dev/null; tar -xf ../dist.tar.gz -C ..
            git archive --prefix=archive/ HEAD | tar -xC ..
            ../dist/scripts/version; ../archive/scripts/version""")
        self.assertEqual(said.split(), [version] * 3)

    def test_a_commit_without_the_tag_is_named(self):
        self.sh("git tag v1.2.30; git tag xv1.2.3; git branch v1.2.3")
        self.check_all_say(f"1.2.3+g{self.commit}")

    def test_the_tag_makes_a_release(self):
        self.sh(f"git tag other; {GIT} tag -am t v1.2.3; touch untracked")
        self.check_all_say("1.2.3")

    def test_a_changed_release_is_none(self):
        self.assertEqual(self.sh("git tag v1.2.3; echo >>.gitignore; scripts/version"),
                         f"1.2.3+g{self.commit}.dirty\n")

    def test_a_bare_copy_does_not_pass_for_a_release(self):
        self.assertEqual(self.sh("rm -rf .git; scripts/version"), "1.2.3+unknown\n")


class Manifests(unittest.TestCase):
    def test_they_name_this_version(self):
        version = (tap.ROOT / "VERSION").read_text().strip()
        text = "".join(path.read_text()
                       for path in (tap.ROOT / "packaging/containers").rglob("*.yaml"))
        self.assertEqual(set(re.findall(r"newTag: ([\w.]+)", text)), {version})
        self.assertNotIn("latest", text)


tap.main()
