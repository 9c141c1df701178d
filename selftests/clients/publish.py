#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Publishes the Go module and the jar under a name, and installs them as a user would."""
import hashlib
import os
import subprocess
import tarfile
import tempfile
import unittest
import xml.etree.ElementTree as xml
import zipfile
from pathlib import Path

import readme
import tap

VERSION = (tap.ROOT / "VERSION").read_text().strip()
CACHE = Path(os.environ.get("SNOWFLAKE_CACHE", tap.ROOT / "build/cache"))
AN_ID = r"(?m)^\d{19}\b"
MODULE = "git.invalid/Shop/ids"
NAMES = {"MAVEN_GROUP": "invalid.shop", "MAVEN_URL": "https://shop.invalid/?a=1&b=2",
         "MAVEN_SCM": "https://git.invalid/ids.git",
         "MAVEN_DEVELOPER": "R&D \"Zoë's\" team <ids@shop.invalid>"}


class Published(unittest.TestCase):
    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.work), "LC_ALL": "C.UTF-8",
                    "SNOWFLAKE_CACHE": str(CACHE), "SNOWFLAKE_DEVICE": "local",
                    "GOCACHE": str(CACHE / "go"), "GOFLAGS": "-modcacherw", "GOSUMDB": "off",
                    "GOPROXY": f"file://{self.work}/go-proxy"}

    def output(self, *command, status=0):
        done = subprocess.run(command, cwd=self.work, env=self.env, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def sh(self, script):
        return self.output("sh", "-ec", script)

    def make(self, target, status=0, **names):
        return self.output("make", "-C", tap.ROOT, target, f"PUBLISH_OUT={self.work}/out",
                           f"B={os.path.relpath(tap.BUILD, tap.ROOT)}",
                           *(f"{name}={value}" for name, value in names.items()), status=status)


class Go(Published):
    def publish(self):
        self.make("go-proxy", GO_MODULE=MODULE)
        with tarfile.open(self.work / f"out/snowflake-device-go-proxy-{VERSION}.tar.gz") as archive:
            archive.extractall(self.work)
        return readme.blocks("go", "go")[0]

    def test_go_get(self):
        (self.work / "main.go").write_text(self.publish().replace("snowflake-device", MODULE))
        self.assertRegex(self.sh(f"mkdir shop; mv main.go shop; cd shop; go mod init shop; "
                                 f"go get {MODULE}@latest; go run .; go vet {MODULE}"), AN_ID)

    def test_through_a_library(self):
        self.publish()
        served = self.work / "go-proxy/git.invalid/orders/@v"
        served.mkdir(parents=True)
        mod = f"module git.invalid/orders\n\ngo 1.19\n\nrequire {MODULE} v{VERSION}\n"
        (served / "list").write_text("v1.0.0\n")
        (served / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
        (served / "v1.0.0.mod").write_text(mod)
        with zipfile.ZipFile(served / "v1.0.0.zip", "w") as library:
            library.writestr("git.invalid/orders@v1.0.0/go.mod", mod)
            library.writestr("git.invalid/orders@v1.0.0/orders.go", f"""package orders
                import snowflake "{MODULE}"
                func New() (snowflake.ID, error) {{ g, _ := snowflake.Open(); return g.Next() }}""")
        (self.work / "main.go").write_text("""package main
            import ("fmt"; "git.invalid/orders")
            func main() { fmt.Println(orders.New()) }""")
        self.assertRegex(self.sh("mkdir shop; mv main.go shop; cd shop; go mod init shop; "
                                 "go get git.invalid/orders; go run ."), AN_ID)

    def test_the_released_import_path_can_lead_to_the_published_module(self):
        (self.work / "main.go").write_text(self.publish())
        self.assertRegex(self.sh(f"""mkdir shop; mv main.go shop; cd shop; go mod init shop
            go mod edit -require snowflake-device@v0.0.0 \
                -replace snowflake-device={MODULE}@v{VERSION}
            go get snowflake-device@v0.0.0; go run ."""), AN_ID)

    def test_a_bad_path_gives_no_archive(self):
        for path in "", "ids", "https://git.invalid/ids", "git.invalid/a b", "git.invalid/../a":
            self.assertIn("Set GO_MODULE", self.make("go-proxy", 2, GO_MODULE=path))
        self.assertIn("should be v2", self.make("go-proxy", 2, GO_MODULE="git.invalid/ids/v2"))
        self.assertFalse((self.work / "out").exists())


class Java(Published):
    def test_the_bundle_has_what_central_asks_for(self):
        self.addCleanup(self.sh, "gpgconf --kill gpg-agent")
        self.sh("gpg --batch --passphrase '' --quick-generate-key ids@shop.invalid ed25519")
        self.make("maven-bundle", MAVEN_GPG_KEY="ids@shop.invalid", **NAMES)
        zipfile.ZipFile(self.work / f"out/snowflake-device-maven-{VERSION}.zip").extractall(
            self.work / "published")
        stem = (self.work / "published/invalid/shop/snowflake-device" / VERSION
                / f"snowflake-device-{VERSION}")
        for kind in ".pom", ".jar", "-sources.jar", "-javadoc.jar":
            file = Path(f"{stem}{kind}")
            for digest in "md5", "sha1":
                self.assertEqual(Path(f"{file}.{digest}").read_text(),
                                 hashlib.new(digest, file.read_bytes()).hexdigest())
            self.assertIn("Good signature", self.output("gpg", "--verify", f"{file}.asc", file))
        for kind, name in (("-sources", "snowflake/device/Snowflake.java"),
                           ("-javadoc", "snowflake/device/Snowflake.html"),
                           ("", "META-INF/maven/invalid.shop/snowflake-device/pom.xml")):
            self.assertIn(name, zipfile.ZipFile(f"{stem}{kind}.jar").namelist())
        pom = xml.parse(f"{stem}.pom")
        for path, text in {"groupId": "invalid.shop", "name": "snowflake-device",
                           "url": NAMES["MAVEN_URL"], "licenses/license/name": "MIT",
                           "scm/url": NAMES["MAVEN_SCM"],
                           "scm/connection": "scm:git:" + NAMES["MAVEN_SCM"],
                           "developers/developer/name": "R&D \"Zoë's\" team",
                           "developers/developer/email": "ids@shop.invalid"}.items():
            self.assertEqual(pom.findtext("/".join("{*}" + tag for tag in path.split("/"))), text)
        self.assertTrue(pom.findtext("{*}description"))
        self.depend_on_it(stem)

    def depend_on_it(self, stem):
        """Maven fetches it from the unpacked bundle, and fails on a wrong checksum."""
        plugins = Path("/usr/share/maven-repo/org/apache/maven/plugins")
        compiler = max(path.name for path in plugins.glob("maven-compiler-plugin/[0-9]*"))
        (self.work / "src/main/java").mkdir(parents=True)
        (self.work / "src/main/java/Orders.java").write_text(readme.blocks("java", "java")[0])
        (self.work / "pom.xml").write_text(f"""<project><modelVersion>4.0.0</modelVersion>
            <groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
            <repositories><repository><id>published</id><url>file://{self.work}/published</url>
            </repository></repositories>
            <dependencies><dependency><groupId>invalid.shop</groupId>
            <artifactId>snowflake-device</artifactId><version>{VERSION}</version>
            </dependency></dependencies></project>""")
        output = self.sh(f"""cp -Rs /usr/share/maven-repo repo
            MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn --batch-mode --offline --strict-checksums \
                -Daether.offline.protocols=file -Dmaven.repo.local=repo \
                -Dmaven.compiler.source=11 -Dmaven.compiler.target=11 \
                org.apache.maven.plugins:maven-compiler-plugin:{compiler}:compile
            java -cp target/classes:{stem}.jar Orders""")
        self.assertIn("Downloaded from published", output)
        self.assertIn("clock_behind", output)

    def test_every_missing_name_is_named(self):
        output = self.make("maven-bundle", 2, MAVEN_GROUP="shop")
        for name in NAMES:
            self.assertIn(f"Set {name}", output)
        self.assertFalse((self.work / "out").exists())


tap.main()
