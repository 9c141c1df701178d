// SPDX-License-Identifier: MIT
"use strict";
const { mock, test } = require("node:test");
const { FROZEN, fakeIds, realIds } = require("./frozen");

mock.timers.enable({ now: FROZEN });

test("sources keep the real clock", realIds);
test("the fake follows the test's", () => fakeIds((ms) => mock.timers.tick(ms)));
