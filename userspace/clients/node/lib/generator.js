// SPDX-License-Identifier: MIT
// Opens the source on first use, and reads ahead if asked to.
/* eslint no-dupe-class-members: off */ // ESLint 6 takes all private methods for one.
"use strict";
const { DEFAULT_PATH, Device } = require("./device");
const { ConfigError } = require("./errors");
const { Layout, TWITTER } = require("./layout");
const { Local } = require("./local");
const { runAsync, runSync } = require("./steps");

/**
 * @template T
 * @typedef {import("./steps").Steps<T>} Steps
 */
/** @typedef {Device | Local | import("./service").Service} Source */
/** @typedef {{ count: number, resolve(ids: bigint[]): void, reject(e: unknown): void }} Waiter */

const NO_IDS = new BigInt64Array(0);
const OPTIONS = ["maxAgeMs", "device", "layout", "tokenFile", "timeoutMs"];

/** @type {{ refusal?: () => Error }} */
const testing = {};

/** @param {number} count */
function check(count) {
  if (!Number.isSafeInteger(count) || count < 0) {
    throw new RangeError("count must be a whole number, and not negative");
  }
  if (testing.refusal) throw testing.refusal();
}

/**
 * @param {Source} source
 * @returns {Steps<Layout>}
 */
function* layoutOf(source) {
  return "format" in source ? source.format : yield* source.layout();
}

/** @param {Source | undefined} source */
function release(source) {
  if (source instanceof Device) source.close();
}

class Generator {
  #options;
  #maxAgeMs;
  #timeoutMs;
  /** @type {Source | undefined} */
  #source;
  /** @type {Layout | undefined} */
  #layout;
  // The ids read ahead, how many of them are taken, and when they were read.
  #ids = NO_IDS;
  #taken = 0;
  #readAt = 0;
  // Counts the reads, so that one that ends late can tell that a newer one has begun.
  #reads = 0;
  /** @type {Waiter[]} */
  #waiters = [];

  /** @param {import("..").Options} options */
  constructor(options = {}) {
    const { maxAgeMs = 0, timeoutMs = 5000 } = options;
    const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
    if (unknown) throw new ConfigError(`unknown option ${unknown}; choose ${OPTIONS.join(", ")}`);
    if (!(maxAgeMs >= 0 && maxAgeMs <= 60000)) {
      throw new ConfigError("maxAgeMs must be from 0 to 60000");
    }
    if (!(timeoutMs >= 1 && timeoutMs <= 3600000)) {
      throw new ConfigError("timeoutMs must be from 1 to 3600000");
    }
    this.#options = { ...options };
    this.#maxAgeMs = Number(maxAgeMs);
    this.#timeoutMs = Number(timeoutMs);
  }

  get #name() {
    return this.#options.device || process.env.SNOWFLAKE_DEVICE || DEFAULT_PATH;
  }

  get #isRemote() {
    return /^https?:\/\//i.test(this.#name);
  }

  get #wanted() {
    const text = this.#options.layout || process.env.SNOWFLAKE_LAYOUT;
    return text ? Layout.parse(text) : undefined;
  }

  /**
   * @param {Layout | undefined} layout
   * @returns {Steps<Source>}
   */
  *#newSource(layout) {
    if (this.#name === "local") return yield* Local.open(layout ?? TWITTER, this.#timeoutMs);
    if (this.#name.startsWith("shm:")) {
      throw new ConfigError("only libsnowflake reads shm: files; run snowflake-httpd on this " +
        "one, and set SNOWFLAKE_DEVICE to its address");
    }
    if (!this.#isRemote) return yield* Device.open(this.#name);
    // Loading https is slow.
    const { Service } = require("./service");
    const tokenFile = this.#options.tokenFile || process.env.SNOWFLAKE_TOKEN_FILE || "";
    return new Service(this.#name, tokenFile, this.#timeoutMs);
  }

  /** @returns {Steps<Source>} */
  *#open() {
    if (this.#source) return this.#source;
    const wanted = this.#wanted, source = yield* this.#newSource(wanted);
    const actual = wanted && (yield* layoutOf(source));
    if (wanted && actual && actual.shape !== wanted.shape) {
      release(source);
      throw new ConfigError(`the source has the layout ${actual.name}, not ${wanted.name}`);
    }
    // A blocking call may have opened it meanwhile.
    if (this.#source) release(source);
    else this.#source = source;
    return this.#source;
  }

  #isFresh() {
    const age = Date.now() - this.#readAt;
    return age >= 0 && age < this.#maxAgeMs;
  }

  /**
   * @param {number} count
   * @returns {Steps<BigInt64Array>}
   */
  *#take(count) {
    const source = yield* this.#open(), fresh = this.#isFresh();
    if (fresh && this.#taken + count <= this.#ids.length) {
      return this.#ids.subarray(this.#taken, (this.#taken += count));
    }
    // A batch that ran out doubles; one that grew too old shrinks to what was used.
    const size = Math.min(fresh ? 2 * this.#ids.length : this.#taken, source.maxBatch);
    const ids = new BigInt64Array(Math.max(size, count)), now = Date.now(), read = ++this.#reads;
    this.#ids = NO_IDS;
    this.#taken = 0;
    yield* source.fill(ids);
    if (this.#maxAgeMs && read === this.#reads) {
      this.#ids = ids;
      this.#taken = count;
      this.#readAt = now;
    }
    return ids.subarray(0, count);
  }

  nextId() {
    if (testing.refusal) throw testing.refusal();
    if (this.#taken < this.#ids.length && this.#isFresh()) return this.#ids[this.#taken++];
    if (!this.#maxAgeMs && this.#source instanceof Device) return this.#source.nextId();
    return runSync(this.#take(1))[0];
  }

  /** @param {number} count */
  take(count) {
    check(count);
    return Array.from(runSync(this.#take(count)));
  }

  /** All who wait share one read, and so one time-out. The first to come gets the first id. */
  async #serve() {
    while (this.#waiters.length) {
      const waiters = [...this.#waiters];
      try {
        const ids = await runAsync(this.#take(waiters.reduce((sum, { count }) => sum + count, 0)));
        let at = 0;
        for (const { count, resolve } of waiters) {
          resolve(Array.from(ids.subarray(at, (at += count))));
        }
      } catch (error) {
        for (const { reject } of waiters) reject(error);
      }
      this.#waiters.splice(0, waiters.length);
    }
  }

  /**
   * @param {number} count
   * @returns {Promise<bigint[]>}
   */
  takeAsync(count) {
    return new Promise((resolve, reject) => {
      check(count);
      if (this.#waiters.push({ count, resolve, reject }) === 1) this.#serve();
    });
  }

  async nextIdAsync() {
    return (await this.takeAsync(1))[0];
  }

  #decodingLayout() {
    this.#layout = this.#layout ?? this.#wanted;
    try {
      this.#layout = this.#layout ?? runSync(layoutOf(runSync(this.#open())));
    } catch (error) {
      // A service that is down still has a layout, which we must not guess.
      if (this.#isRemote) throw error;
    }
    return this.#layout ?? TWITTER;
  }

  /** @type {typeof import("..").decode} */
  decode(id) {
    return this.#decodingLayout().decode(id);
  }

  /** @type {typeof import("..").bounds} */
  bounds(from, to) {
    return this.#decodingLayout().bounds(from, to);
  }

  close() {
    release(this.#source);
    this.#source = this.#layout = undefined;
    this.#ids = NO_IDS;
    this.#taken = 0;
    this.#reads++;
  }
}

module.exports = { Generator, testing };
