// SPDX-License-Identifier: MIT
// Node's borrower in the soak test. ../../stores/soak.h says what it does. It mixes the calls that
// block with those that return a promise.
"use strict";
const { randomInt } = require("node:crypto");
const { openSync, writeSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const snowflake = require("snowflake-device");

const [source, most, pauseMs] = process.argv.slice(2).map(Number);
// Node may make descriptor 1 non-blocking.
const pipe = openSync("/dev/stdout", "w");

function report(ids) {
  for (let start = 0, end = 1; start < ids.length; start = end++) {
    while (end < ids.length && ids[end] === ids[end - 1] + 1n) end++;
    writeSync(pipe, BigUint64Array.of(ids[start], BigInt(source * 2 ** 32 + end - start)));
  }
}

async function work(suffix) {
  for (;;) {
    try {
      if (randomInt(2)) report([await snowflake[`nextId${suffix}`]()]);
      else report(await snowflake[`take${suffix}`](1 + randomInt(most)));
    } catch (error) {
      if (!(error instanceof snowflake.Unavailable)) throw error;
      await sleep(50);
    }
    await sleep(pauseMs);
  }
}

work("");
work("Async");
