// SPDX-License-Identifier: MIT
// SNOWFLAKE_DEVICE=local. "How local works" in docs/languages.md is the protocol.
"use strict";
const { homedir } = require("node:os");
const { DEFAULT_PATH } = require("./device");
const { ConfigError, Unavailable, clockBehind, outOfRange } = require("./errors");
const { file, sleep, unless } = require("./steps");

/**
 * @template T
 * @typedef {import("./steps").Steps<T>} Steps
 */
/** @typedef {import("./layout").Layout} Layout */

const MAX_WAIT_MS = 10;
// Keeps the real clock, as the device does, when a test replaces Date.
const realNow = Date.now;

/** @returns {Steps<string>} */
function* ownFolder() {
  if (!process.geteuid) return `${homedir()}/AppData/Local/snowflake-local`;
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
    const old = /^\d+$/.test(name) && (yield* unless("ENOENT", file("stat", `${claims}/${name}`)));
    if (old && mtimeMs - old.value.mtimeMs > 3600000) {
      yield file("writeFile", `${claims}/${name}.swept`, "");
      yield* unless("ENOTEMPTY", file("rm", `${claims}/${name}`, { recursive: true, force: true }));
    }
  }
}

/**
 * Returns a slot that is ours alone for that second, or -1 if all are taken.
 * @param {number} second
 * @param {number} slots
 * @returns {Steps<number>}
 */
function* claim(second, slots) {
  const hour = Math.floor(second / 3600), claims = `${yield* ownFolder()}/claims-1`;
  const folder = `${claims}/${hour}`;
  if (yield file("mkdir", folder, { recursive: true })) yield* sweep(claims, folder);
  const first = Math.floor(Math.random() * slots);
  for (let step = 0; step < slots; step++) {
    const slot = (first + step) % slots;
    const create = file("writeFile", `${folder}/${second}-${slot}`, "", { flag: "wx" });
    if (yield* unless("EEXIST", create)) {
      // Only after the claim: a sweep that deleted an earlier one has left its mark by now.
      if (yield* unless("ENOENT", file("lstat", `${folder}.swept`))) {
        throw clockBehind(((hour + 1) * 3600 - second) * 1000);
      }
      return slot;
    }
  }
  return -1;
}

class Local {
  #second = -1;
  #slot = -1;
  #lastMs = -1;
  #sequence = 0;

  /**
   * @param {Layout} format
   * @param {number} timeoutMs
   */
  constructor(format, timeoutMs) {
    this.format = format;
    this.timeoutMs = timeoutMs;
    this.maxBatch = format.maxBatch;
  }

  /**
   * @param {Layout} layout
   * @param {number} timeoutMs
   * @returns {Steps<Local>}
   */
  static *open(layout, timeoutMs) {
    if (yield* unless("ENOENT", file("lstat", DEFAULT_PATH))) {
      throw new ConfigError(`local is for development, and this host has ${DEFAULT_PATH}; ` +
        "unset SNOWFLAKE_DEVICE");
    }
    if (!layout.suitsLocal) {
      throw new ConfigError("local needs a layout of at most 63 bits: the time in milliseconds, " +
        "at least 1 bit of slot, and then the sequence");
    }
    return new Local(layout, timeoutMs);
  }

  /**
   * Takes the first second with a free slot, so that those who wait are served in turn.
   * @param {number} from
   * @param {number} deadline
   * @returns {Steps<void>}
   */
  *#claimFrom(from, deadline) {
    const slots = 2 ** Math.min(this.format.time.shift - this.format.last.bits, 48) - 1;
    for (let second = from; ;) {
      let slot;
      try {
        slot = yield* claim(second, slots);
      } catch (/** @type {any} */ error) {
        throw error.code ? new ConfigError(`local cannot claim a slot: ${error.message}`) : error;
      }
      if (slot >= 0) {
        const wait = Math.min(second * 1000 - realNow(), this.timeoutMs);
        if (wait > 0) yield sleep(wait);
        // A blocking call may have claimed one meanwhile. Another slot would break the order.
        if (this.#second !== Math.floor(realNow() / 1000)) {
          [this.#second, this.#slot] = [second, slot];
        }
        return;
      }
      if (++second * 1000 - realNow() > deadline - performance.now()) {
        throw new Unavailable("busy", "other processes hold all of local's slots", 1000);
      }
    }
  }

  /**
   * @param {BigInt64Array} ids
   * @returns {Steps<void>}
   */
  *fill(ids) {
    const { epochMs, time, last } = this.format, sequences = 2 ** last.bits;
    let deadline = performance.now() + this.timeoutMs;
    for (let done = 0; done < ids.length;) {
      const now = realNow(), second = Math.floor(now / 1000);
      if (now < epochMs || now - epochMs >= 2 ** time.bits) throw outOfRange();
      if (this.#lastMs - now > MAX_WAIT_MS) throw clockBehind(this.#lastMs - now);
      if (now < this.#lastMs || (now === this.#lastMs && this.#sequence === sequences)) {
        yield sleep(0.2);
      } else if (second !== this.#second) {
        yield* this.#claimFrom(second, deadline);
      } else {
        if (now > this.#lastMs) [this.#lastMs, this.#sequence] = [now, 0];
        const base = (BigInt(now - epochMs) << BigInt(time.shift)) |
          (BigInt(this.#slot) << BigInt(last.bits));
        while (done < ids.length && this.#sequence < sequences) {
          ids[done++] = base | BigInt(this.#sequence++);
        }
        deadline = performance.now() + this.timeoutMs;
      }
    }
  }
}

module.exports = { Local };
