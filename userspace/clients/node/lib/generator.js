// SPDX-License-Identifier: MIT
// Opens the source on first use, and serves blocking and waiting calls from it.
/* eslint no-dupe-class-members: off */ // ESLint 6 takes all private methods for one.
"use strict";
const { Ahead } = require("./ahead");
const { Device } = require("./device");
const { ConfigError, Unavailable } = require("./errors");
const { TWITTER } = require("./layout");
const { Loans } = require("./loans");
const { Local } = require("./local");
const { Service } = require("./service");
const { Settings } = require("./settings");
const { Spender } = require("./spender");
const { runAsync, runSync } = require("./steps");

/**
 * @template T
 * @typedef {import("./steps").Steps<T>} Steps
 */
/** @typedef {import("./layout").Layout} Layout */
/** @typedef {Device | Service | Spender} Source */
/** @typedef {{ count: number, resolve(ids: bigint[]): void, reject(e: unknown): void }} Waiter */

/** @type {{ refusal?: () => Error, fake?: (layout: Layout, count: number) => bigint[] }} */
const testing = { refusal: undefined, fake: undefined };

class Generator {
  #settings;
  /** @type {Source | Ahead | undefined} */
  #source;
  // The source again, if it can have an id at hand.
  /** @type {Spender | Ahead | undefined} */
  #ready;
  /** @type {Layout | undefined} */
  #layout;
  #newest = { ms: 0 };
  /** @type {Waiter[]} */
  #waiters = [];

  /** @param {import("..").Options} options */
  constructor(options = {}) {
    this.#settings = new Settings(options);
  }

  /**
   * @param {Layout | undefined} layout
   * @returns {Steps<Source>}
   */
  *#newSource(layout) {
    const { device, isRemote, tokenFile } = this.#settings;
    const timeoutMs = this.#settings.ms("timeoutMs");
    if (device === "local") {
      return new Spender(yield* Local.open(layout ?? TWITTER), timeoutMs, this.#newest);
    }
    if (device.startsWith("shm:")) {
      throw new ConfigError("only libsnowflake reads shm: files; run snowflake-httpd on this " +
        "one, and set SNOWFLAKE_DEVICE to its address");
    }
    if (!isRemote) return yield* Device.open(device);
    const service = new Service(device, tokenFile, timeoutMs);
    if (!service.lends) return service;
    return new Spender(new Loans(service, layout), timeoutMs, this.#newest);
  }

  /** @returns {Steps<Source | Ahead>} */
  *#open() {
    if (this.#source) return this.#source;
    const maxAgeMs = this.#settings.ms("maxAgeMs"), wanted = this.#settings.layout;
    const source = yield* this.#newSource(wanted);
    let kept = false;
    try {
      wanted?.require(yield* source.layout());
      // A blocking call may have opened one meanwhile.
      if (this.#source) return this.#source;
      kept = true;
    } finally {
      if (!kept) source.close();
    }
    if (maxAgeMs && source.maxBatch) this.#ready = new Ahead(source, maxAgeMs);
    else if (source instanceof Spender) this.#ready = source;
    return (this.#source = this.#ready ?? source);
  }

  /**
   * @param {number} count
   * @returns {Steps<BigInt64Array>}
   */
  *#take(count) {
    const ids = new BigInt64Array(count), source = yield* this.#open();
    yield* source.fill(ids);
    // After a close() meanwhile, the new source may have read lower ids ahead.
    if (source !== this.#source && this.#ready instanceof Ahead) this.#ready.drop();
    return ids;
  }

  /**
   * Checks a call, and answers it if a test wants that.
   * @param {number} count
   */
  #faked(count) {
    if (!Number.isSafeInteger(count) || count < 0) {
      throw new RangeError("count must be a whole number, and not negative");
    }
    if (testing.refusal) throw testing.refusal();
    return testing.fake?.(this.#decodingLayout(), count);
  }

  nextId() {
    if (testing.refusal || testing.fake) return this.take(1)[0];
    if (this.#source instanceof Device) return this.#source.nextId();
    return this.#ready?.quick() ?? runSync(this.#take(1))[0];
  }

  /** @param {number} count */
  take(count) {
    return this.#faked(count) ?? Array.from(runSync(this.#take(count)));
  }

  /** All who wait share one read. The first to come gets the first id. */
  async #serve() {
    while (this.#waiters.length) {
      const waiters = [...this.#waiters];
      try {
        const ids = await runAsync(this.#take(waiters.reduce((sum, { count }) => sum + count, 0)));
        let at = 0;
        for (const { count, resolve } of this.#waiters.splice(0, waiters.length)) {
          resolve(Array.from(ids.subarray(at, (at += count))));
        }
      } catch (error) {
        // Those who came meanwhile would otherwise wait for a second time-out.
        const { length } = error instanceof Unavailable ? this.#waiters : waiters;
        for (const { reject } of this.#waiters.splice(0, length)) reject(error);
      }
    }
  }

  /**
   * @param {number} count
   * @returns {Promise<bigint[]>}
   */
  takeAsync(count) {
    return new Promise((resolve, reject) => {
      const faked = this.#faked(count);
      if (faked) resolve(faked);
      else if (this.#waiters.push({ count, resolve, reject }) === 1) this.#serve();
    });
  }

  async nextIdAsync() {
    const mayPass = !(this.#waiters.length || testing.refusal || testing.fake);
    return (mayPass ? this.#ready?.quick() : undefined) ?? (await this.takeAsync(1))[0];
  }

  #decodingLayout() {
    if (testing.fake) return this.#settings.layout ?? TWITTER;
    this.#layout = this.#layout ?? this.#settings.layout;
    try {
      this.#layout = this.#layout ?? runSync(runSync(this.#open()).layout());
    } catch (error) {
      // A service that is down still has a layout, which we must not guess.
      if (this.#settings.isRemote) throw error;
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
    this.#source?.close();
    this.#source = this.#ready = this.#layout = undefined;
  }
}

module.exports = { Generator, testing };
