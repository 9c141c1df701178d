// SPDX-License-Identifier: MIT
// Node's side of ../bench/programs.py.
"use strict";
const readline = require("node:readline");
const { Snowflake } = require("@sapphire/snowflake");
const { nextId } = require("snowflake-device");
const { v7 } = require("uuid");

const peer = new Snowflake(1288834974657n);
// Keeps the compiler from dropping the result.
const sink = [null];
const never = new Int32Array(new SharedArrayBuffer(4));

// A loop for each, so that the compiler sees one callee, as it would in an application.
const loops = {
  peer(count) {
    for (let i = 0; i < count; i++) sink[0] = peer.generate();
  },
  uuid7(count) {
    for (let i = 0; i < count; i++) sink[0] = v7();
  },
  ours(count) {
    for (let i = 0; i < count; i++) sink[0] = nextId();
  },
};

function timed(loop, count) {
  const start = performance.now();
  loop(count);
  return (performance.now() - start) * 1e6;
}

function sample(loop, count, pauseMs) {
  if (pauseMs) {
    Atomics.wait(never, 0, 0, pauseMs);
    timed(loop, 0);
  }
  return Math.round(timed(loop, count) - timed(loop, 0));
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const [kind, ...numbers] = line.split(" ");
  const [length, count, pauseMs] = numbers.map(Number);
  console.log(Array.from({ length }, () => sample(loops[kind], count, pauseMs)).join(" "));
});
