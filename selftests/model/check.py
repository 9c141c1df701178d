#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Spin finds no duplicate in the models, and finds one when any part of a rule is taken out.

MODEL_BOUNDS, such as "-DWRITES=5 -DFAULTS=3 -DCHANGES=6", widens the search.
"""
import os

import spin
import tap

BOUNDS = os.environ.get("MODEL_BOUNDS", "").split()


class Lease(spin.Model, file="lease.pml"):
    def test_the_protocol_issues_no_duplicate(self):
        self.assert_no_duplicate(*BOUNDS)

    def test_each_rule_can_be_broken(self):
        self.assertEqual({name.split("_")[1] for name in self.breaks}, {*"12345", "11", "12"})


class Migrate(spin.Model, file="migrate.pml"):
    def test_a_hand_over_issues_no_duplicate(self):
        self.assert_no_duplicate(*BOUNDS)


class Loans(spin.Model, file="loans.pml"):
    def test_lending_issues_no_duplicate(self):
        self.assert_no_duplicate(*BOUNDS)


tap.main()
