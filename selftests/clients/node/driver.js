// SPDX-License-Identifier: MIT
// Node's side of ../drivers.py. With "async" it uses the forms that return a promise.
"use strict";
const readline = require("node:readline");
const snowflake = require("snowflake-device");
const testing = require("snowflake-device/testing");

const suffix = process.argv[2] === "async" ? "Async" : "";
let ids = snowflake;
let restore, unfake;
const realNow = Date.now;

async function repeat(count) {
  const taken = [];
  while (taken.length < Number(count)) taken.push(await ids[`nextId${suffix}`]());
  return taken.join(" ");
}

function option(text) {
  const [, key, value] = /^(.*?)=(.*)$/s.exec(text);
  const name = key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  return [name, name.endsWith("Ms") ? Number(value) : value];
}

const commands = {
  open(...args) {
    ids = new snowflake.Generator(Object.fromEntries(args.map(option)));
  },
  close: () => ids.close(),
  next: repeat,
  take: async (count) => (await ids[`take${suffix}`](Number(count))).join(" "),
  threads: async (threads, count) =>
    (await Promise.all(Array.from({ length: threads }, () => repeat(count)))).join("\t"),
  decode(id) {
    const { unixMs, fields } = ids.decode(BigInt(id));
    return [unixMs, ...Object.entries(fields).map((entry) => entry.join("="))].join(" ");
  },
  bounds: (from, to) => ids.bounds(Number(from), new Date(Number(to))).join(" "),
  refuse(state, ms) {
    restore = testing.refuse(state, Number(ms));
  },
  restore: () => restore(),
  fake(ms) {
    unfake = unfake ?? testing.fake();
    Date.now = () => Number(ms);
  },
  unfake() {
    Date.now = realNow;
    unfake = unfake?.();
  },
};

async function reply(command, ...args) {
  try {
    return `ok\t${(await commands[command](...args)) ?? ""}`;
  } catch (error) {
    if (error instanceof snowflake.Unavailable) {
      return `unavailable\t${error.state}\t${error.retryAfterMs ?? 0}\t${error.message}`;
    }
    if (error instanceof snowflake.ConfigError) return `config\t${error.message}`;
    if (error instanceof RangeError) return `invalid\t${error.message}`;
    throw error;
  }
}

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    console.log((await reply(...line.split("\t"))).replace(/[\r\n]/g, " "));
  }
})();
