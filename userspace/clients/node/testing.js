// SPDX-License-Identifier: MIT
"use strict";
const { random } = require("./lib/clock");
const { Unavailable } = require("./lib/errors");
const { testing } = require("./lib/generator");

/**
 * How many fake ids each value of the time field has given. A test may come back to any of them.
 * @type {Map<bigint, bigint>}
 */
const counters = new Map();
// So that two test processes with one database and one frozen date are unlikely to collide.
const origin = BigInt(Math.floor(random() * 2 ** 53));

/** @type {NonNullable<typeof testing.fake>} */
function fakeIds({ epochMs, tickMs, time, bits }, count) {
  const ticks = 1n << BigInt(time.bits), room = 1n << BigInt(bits - time.bits);
  const shift = BigInt(time.shift), start = origin % (room / 2n || 1n);
  let tick = BigInt(Math.max(Math.floor((Date.now() - epochMs) / tickMs), 0));
  if (tick >= ticks) tick = ticks - 1n;
  const ids = new BigUint64Array(count);
  for (let done = 0; done < count;) {
    const used = counters.get(tick) ?? 0n, number = start + used;
    if (number < room) {
      counters.set(tick, used + 1n);
      const above = number >> shift, below = BigInt.asUintN(time.shift, number);
      ids[done++] = ((above * ticks + tick) << shift) + below;
    } else {
      tick = (tick + 1n) % ticks;
    }
  }
  return Array.from(ids.sort());
}

/**
 * @template {keyof typeof testing} Name
 * @param {Name} name
 * @param {(typeof testing)[Name]} value
 */
function set(name, value) {
  const outer = testing[name];
  testing[name] = value;
  return () => {
    testing[name] = outer;
  };
}

/** @type {typeof import("./testing").fake} */
exports.fake = () => set("fake", fakeIds);

/** @type {typeof import("./testing").refuse} */
exports.refuse = (state = "clock_behind", retryAfterMs = undefined) =>
  set("refusal", () => new Unavailable(state, "refused for a test", retryAfterMs));
