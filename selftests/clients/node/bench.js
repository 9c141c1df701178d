// SPDX-License-Identifier: MIT
// Node's side of ../bench.py.
"use strict";
const readline = require("node:readline");
const { Snowflake } = require("@sapphire/snowflake");
const { Generator, nextId } = require("snowflake-device");

const peer = new Snowflake(1288834974657n);
const ahead = new Generator({ maxAgeMs: 100 });
// Keeps the compiler from dropping the result.
const sink = new BigInt64Array(1);
const never = new Int32Array(new SharedArrayBuffer(4));

// A loop for each, so that the compiler sees one callee, as it would in an application.
const loops = {
  baseline(count) {
    for (let i = 0; i < count; i++) sink[0] = peer.generate();
  },
  plain(count) {
    for (let i = 0; i < count; i++) sink[0] = nextId();
  },
  ahead(count) {
    for (let i = 0; i < count; i++) sink[0] = ahead.nextId();
  },
};

function timed(loop, count) {
  const start = performance.now();
  loop(count);
  return (performance.now() - start) * 1e6;
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const [pace, name, count] = line.split(" ");
  let total = 0;
  if (pace === "tight") loops[name](Number(count));
  for (let round = 0; pace === "paced" && round < count; round++) {
    Atomics.wait(never, 0, 0, 1);
    total += timed(loops[name], 1) - timed(loops[name], 0);
  }
  console.log(String(total));
});
