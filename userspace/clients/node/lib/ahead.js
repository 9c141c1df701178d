// SPDX-License-Identifier: MIT
// Reading ahead, for maxAgeMs.
"use strict";
const { realNow } = require("./clock");

/**
 * @template T
 * @typedef {import("./steps").Steps<T>} Steps
 */

const NO_IDS = new BigInt64Array(0);

class Ahead {
  #source;
  #maxAgeMs;
  // The batch, how many of its ids are taken, and when it was read.
  #ids = NO_IDS;
  #taken = 0;
  #readAt = 0;
  // Counts the reads, so that one can tell that a blocking one has overtaken it.
  #reads = 0;

  /**
   * @param {import("./generator").Source} source
   * @param {number} maxAgeMs
   */
  constructor(source, maxAgeMs) {
    this.#source = source;
    this.#maxAgeMs = maxAgeMs;
  }

  layout() {
    return this.#source.layout();
  }

  close() {
    this.#source.close();
  }

  drop() {
    this.#ids = NO_IDS;
    this.#taken = 0;
  }

  #isFresh() {
    const age = realNow() - this.#readAt;
    return age >= 0 && age < this.#maxAgeMs;
  }

  quick() {
    return this.#taken < this.#ids.length && this.#isFresh() ? this.#ids[this.#taken++] : undefined;
  }

  /**
   * @param {BigInt64Array} ids
   * @returns {Steps<void>}
   */
  *fill(ids) {
    const count = ids.length, fresh = this.#isFresh();
    if (!count || (fresh && this.#taken + count <= this.#ids.length)) {
      ids.set(this.#ids.subarray(this.#taken, (this.#taken += count)));
      return;
    }
    // A batch that ran out doubles; one that grew too old shrinks to what was used.
    const size = Math.min(fresh ? 2 * this.#ids.length : this.#taken, this.#source.maxBatch);
    const batch = size > count ? new BigInt64Array(size) : ids;
    const now = realNow(), read = ++this.#reads;
    this.drop();
    yield* this.#source.fill(batch);
    ids.set(batch.subarray(0, count));
    this.#ids = batch;
    this.#taken = count;
    this.#readAt = now;
    // Of two reads that overlap, either may hold the lower ids, so what is left of both must go.
    if (read !== this.#reads) this.drop();
  }
}

module.exports = { Ahead };
