// SPDX-License-Identifier: MIT
// The real clocks, which a test's fake timers do not move, and waits that end whatever they do.
"use strict";
const { threads, vm } = require("./builtins");
const { Unavailable } = require("./errors");

// A test may have replaced these before it loaded us, but not those of a new context.
/** @type {(() => number)[]} */
const [realNow, random] = vm.runInNewContext("[Date.now, Math.random]");
// Jest replaces performance.now() and process.hrtime(), and leaves this one.
const monotonic = () => process.uptime() * 1000;

const READS_TO_TICK = 200000;
const never = new Int32Array(new SharedArrayBuffer(4));
let stoppedAt = -1;

/** faketime can stop the monotonic clock, and then none of Node's sleeps would end. */
function ticks() {
  const start = monotonic();
  if (start === stoppedAt) return false;
  for (let reads = 0; reads < READS_TO_TICK; reads++) {
    if (monotonic() !== start) return true;
  }
  stoppedAt = start;
  return false;
}

/** @type {import("node:worker_threads").MessagePort | undefined} */
let anchor;
let awaited = 0;

/**
 * Keeps the process alive for a promise that would not.
 * @template T
 * @param {Promise<T>} promise
 */
async function stayFor(promise) {
  anchor = anchor ?? new threads.MessageChannel().port1;
  if (!awaited++) anchor.ref();
  try {
    return await promise;
  } finally {
    if (!--awaited) anchor.unref();
  }
}

/** A time-out. It counts its sleeps too, for when the monotonic clock stands still. */
class Wait {
  /** @param {number} ms */
  constructor(ms) {
    this.unslept = ms;
    this.deadline = monotonic() + ms;
  }

  get left() {
    return Math.min(this.unslept, this.deadline - monotonic());
  }

  check() {
    if (this.left > 0) return;
    throw new Unavailable("busy",
      "no id could be made within the time-out; does the clock stand still?");
  }

  /**
   * Not by setTimeout(), which every kind of fake timers replaces.
   * @param {number} ms
   * @returns {import("./steps").Step}
   */
  sleep(ms) {
    this.unslept -= ms;
    return {
      sync: () => ticks() && Atomics.wait(never, 0, 0, ms),
      async: async () =>
        ticks() && stayFor(/** @type {any} */ (Atomics).waitAsync(never, 0, 0, ms).value),
    };
  }
}

module.exports = { Wait, monotonic, random, realNow, stayFor };
