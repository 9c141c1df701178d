#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The tests of Debian's server once more, on conda-forge's newest."""
import conversion
import dumps
import extension
import old_rows
import tap
from case import CREATE, Case, use
from cluster import CondaCluster

# As classes of this module, or unittest would run the setUpModule() of their own.
globals().update({case.__name__: type(case.__name__, (case,), {}) for case in (
    conversion.NewKey, conversion.SameKey, dumps.Dumps, extension.Extension, extension.NoSource,
    extension.PlainFile, old_rows.OldRows)})


def setUpModule():
    use(CondaCluster)


class Eighteen(Case):
    def test_a_generated_column_must_be_stored(self):
        self.assertRegex(self.sql("SHOW server_version"), r"^18\.")
        self.assertIn("generation expression uses user-defined function", self.error(
            CREATE + "CREATE TABLE t (id bigint, made timestamptz "
            "GENERATED ALWAYS AS (snowflake_time(id)))"))


tap.main()
