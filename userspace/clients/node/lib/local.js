// SPDX-License-Identifier: MIT
// SNOWFLAKE_DEVICE=local. docs/contract.md has the protocol.
/* eslint require-yield: off */ // A supplier's methods give steps, whether or not they need any.
"use strict";
const { os } = require("./builtins");
const { random, realNow } = require("./clock");
const { DEFAULT_PATH } = require("./device");
const { ConfigError, Unavailable, clockBehind } = require("./errors");
const { file, unless } = require("./steps");

/**
 * @template T
 * @typedef {import("./steps").Steps<T>} Steps
 */
/** @typedef {import("./layout").Layout} Layout */
/** @typedef {import("./spender").Rectangle & { path: string, token: string }} Claim */

const HOUR_MS = 3600000;
// Longer than the millisecond in which the holder of a deleted claim may still issue ids.
const SETTLE_MS = 2;
let warned = false;

/**
 * The result of the step, or undefined if it fails.
 * @param {import("./steps").Step} step
 * @returns {Steps<any>}
 */
function* tried(step) {
  try {
    return yield step;
  } catch {
    return undefined;
  }
}

/** @returns {Steps<void>} */
function* warnOfProduction() {
  if (warned) return;
  warned = true;
  let cause = process.env.KUBERNETES_SERVICE_HOST && "this is a Kubernetes pod";
  for (const path of ["/run/snowflaked", "/run/snowflake/ids"]) {
    if (yield* tried(file("lstat", path))) cause = "this host runs snowflaked";
  }
  if (!cause) return;
  process.stderr.write(`snowflake: SNOWFLAKE_DEVICE=local is for development, but ${cause}; ` +
    "its ids can equal those of other hosts, containers and users\n");
}

/** @returns {Steps<string>} */
function* ownFolder() {
  if (!process.geteuid) {
    const folder = `${os.homedir()}/AppData/Local/snowflake-local`;
    yield file("mkdir", folder, { recursive: true });
    return folder;
  }
  const folder = `/tmp/snowflake-local-${process.geteuid()}`;
  yield* unless("EEXIST", file("mkdir", folder, 0o700));
  const found = yield file("lstat", folder);
  if (!found.isDirectory() || found.uid !== process.geteuid() || found.mode & 0o77) {
    throw new ConfigError(`${folder} must be a folder of your own with mode 0700, and no link`);
  }
  return folder;
}

/**
 * @param {string} claims
 * @param {string} newFolder
 * @returns {Steps<void>}
 */
function* sweep(claims, newFolder) {
  const { mtimeMs } = yield file("stat", newFolder);
  for (const name of yield file("readdir", claims)) {
    const old = /^\d+$/.test(name) && (yield* tried(file("stat", `${claims}/${name}`)));
    if (!old || mtimeMs - old.mtimeMs <= HOUR_MS) continue;
    // A folder far from its own hour is the work of a faked clock, which may return.
    if (Math.abs(Math.floor(old.mtimeMs / HOUR_MS) - Number(name)) > 1) continue;
    yield file("writeFile", `${claims}/${name}.swept`, "");
    yield* tried(file("rm", `${claims}/${name}`, { recursive: true, force: true }));
  }
}

/**
 * Gives a slot that is ours alone for that second, unless all are taken.
 * @param {number} second
 * @param {number} slots
 * @param {string} token
 * @returns {Steps<{ slot: number, path: string } | undefined>}
 */
function* claim(second, slots, token) {
  const hour = Math.floor(second / 3600), claims = `${yield* ownFolder()}/claims-1`;
  const folder = `${claims}/${hour}`;
  // Not recursively, which could make the user's own folder with the wrong mode.
  yield* unless("EEXIST", file("mkdir", claims));
  if (yield* unless("EEXIST", file("mkdir", folder))) yield* sweep(claims, folder);
  const first = Math.floor(random() * slots);
  for (let step = 0; step < slots; step++) {
    const slot = (first + step) % slots, path = `${folder}/${second}-${slot}`;
    if (!(yield* unless("EEXIST", file("writeFile", path, token, { flag: "wx" })))) continue;
    // Only after the claim: a sweep that deleted an earlier one has left its mark by now.
    const mark = yield* unless("ENOENT", file("stat", `${folder}.swept`));
    if (mark && mark.value.mtimeMs > (yield file("stat", path)).mtimeMs) {
      throw clockBehind((hour + 1) * HOUR_MS - second * 1000);
    }
    return { slot, path };
  }
  return undefined;
}

class Local {
  #layout;
  /** @type {Claim[]} */
  #arrived = [];

  /** @param {Layout} layout */
  constructor(layout) {
    this.#layout = layout;
    this.maxBatch = layout.maxBatch;
  }

  /**
   * @param {Layout} layout
   * @returns {Steps<Local>}
   */
  static *open(layout) {
    if (yield* unless("ENOENT", file("lstat", DEFAULT_PATH))) {
      throw new ConfigError(`local is for development, and this host has ${DEFAULT_PATH}; ` +
        "unset SNOWFLAKE_DEVICE");
    }
    if (!layout.suitsLocal) {
      throw new ConfigError("local needs a layout of at most 63 bits: the time in milliseconds, " +
        "at least 1 bit of slot, and then the sequence");
    }
    yield* warnOfProduction();
    return new Local(layout);
  }

  /** @returns {Steps<Layout>} */
  *layout() {
    return this.#layout;
  }

  close() {}

  arrivals() {
    return this.#arrived.splice(0);
  }

  /**
   * Takes the first second with a free slot, so that those who wait are served in turn.
   * @type {import("./spender").Supplier["obtain"]}
   */
  *obtain(demand, again, wait) {
    const layout = this.#layout, { bits } = layout.last;
    const slots = 2 ** Math.min(layout.time.shift - bits, 48) - 1;
    const token = Array.from({ length: 16 }, () => Math.floor(random() * 16).toString(16)).join("");
    let second = Math.floor(realNow() / 1000), found;
    try {
      while (!(found = yield* claim(second, slots, token))) {
        if (++second * 1000 - realNow() > wait.left) {
          throw new Unavailable("busy", "other processes hold all of local's slots", 1000);
        }
      }
    } catch (/** @type {any} */ error) {
      if (!error.code) throw error;
      // If a folder was removed meanwhile, the caller will ask again.
      if (error.code !== "ENOENT") {
        throw new ConfigError(`local cannot claim a slot: ${error.message}`);
      }
    }
    yield wait.sleep(SETTLE_MS);
    if (!found) return;
    this.#arrived.push({
      layout, start: second * 1000, end: (second + 1) * 1000,
      first: BigInt(found.slot) << BigInt(bits), width: 2 ** bits, path: found.path, token,
    });
  }

  /**
   * @param {Claim} chosen
   * @param {number} now
   * @returns {Steps<number>}
   */
  *review({ path, token }, now) {
    return (yield* tried(file("readFile", path, "utf8"))) === token ? now + 1 : 0;
  }
}

module.exports = { Local };
