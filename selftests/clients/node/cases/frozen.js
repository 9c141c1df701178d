// SPDX-License-Identifier: MIT
// What must hold while a test's timers stand at FROZEN, and did so before the package was loaded.
"use strict";
const assert = require("node:assert/strict");

const FROZEN = Date.UTC(2024, 1, 29), service = process.env.SERVICE;
const rises = (ids) => assert.ok(ids.every((id, i) => !i || id > ids[i - 1]));

exports.FROZEN = FROZEN;

exports.realIds = async () => {
  const { Generator } = require("snowflake-device");
  assert.equal(Date.now(), FROZEN);
  for (const device of ["local", service, `loan+${service}`]) {
    const generator = new Generator({ device });
    const ids = [...generator.take(5000), ...(await generator.takeAsync(5000)), generator.nextId()];
    rises(ids);
    assert.ok(generator.decode(ids[0]).unixMs >= Number(process.env.STARTED_MS), device);
  }
};

exports.fakeIds = async (advance) => {
  const { bounds, decode, nextId, nextIdAsync, take } = require("snowflake-device");
  const restore = require("snowflake-device/testing").fake();
  const ids = [...take(5000), await nextIdAsync(), nextId()];
  const [low, high] = bounds(new Date(), new Date());
  rises([low - 1n, ...ids, high + 1n]);
  advance(86400000);
  assert.equal(decode(nextId()).unixMs, FROZEN + 86400000);
  restore();
  assert.throws(nextId, { state: "no_device" });
};
