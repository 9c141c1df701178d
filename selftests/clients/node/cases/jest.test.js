// SPDX-License-Identifier: MIT
/* eslint-env jest */
"use strict";
const { FROZEN, fakeIds, realIds } = require("./frozen");

jest.useFakeTimers({ now: FROZEN });

test("sources keep the real clock", realIds, 600000);
test("the fake follows the test's", () => fakeIds(jest.advanceTimersByTime));
