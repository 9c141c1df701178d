// SPDX-License-Identifier: MIT
// Makes ids in the process, for loans and local: "Spending rectangles" in docs/contract.md.
/* eslint no-dupe-class-members: off */ // ESLint 6 takes all private methods for one.
"use strict";
const { Wait, realNow } = require("./clock");
const { clockBehind, outOfRange } = require("./errors");

/**
 * @template T
 * @typedef {import("./steps").Steps<T>} Steps
 */
/** @typedef {import("./layout").Layout} Layout */
/**
 * @typedef {object} Rectangle
 * @property {Layout} layout
 * @property {number} start
 * @property {number} end
 * @property {bigint} first The slot and the first sequence number, as the low bits of an id.
 * @property {number} width
 */
/**
 * @typedef {object} Supplier Where rectangles come from.
 * @property {number} maxBatch
 * @property {() => Steps<Layout>} layout
 * @property {() => Rectangle[]} arrivals Those that have come since the last call.
 * @property {(demand: number, again: boolean, wait: Wait) => Steps<void>} obtain Has one arrive.
 * @property {(chosen: any, now: number, demand: number) => Steps<number>} review
 *   Gives the time until which the chosen one needs no other review, or 0 if it is lost.
 * @property {() => void} close
 */

const MAX_WAIT_MS = 10;
const MAX_TERM_MS = 60000;
const NAP_MS = 0.2;
// Demand is reckoned so that nobody waits for more milliseconds than this.
const PATIENCE_MS = 4;
const GROWTH = 8;

/** Calls interleave wherever one yields, so none trusts what it saw before that. */
class Spender {
  #supplier;
  #timeoutMs;
  #newest;
  /** @type {Rectangle[]} */
  #held = [];
  // The chosen rectangle: its width, when it was chosen, its first id then, what each later
  // millisecond adds to that, and for how many it needs no review.
  #width = 0;
  #chosenAt = 0;
  #first = 0n;
  #step = 0n;
  #term = 0;
  // The millisecond that is being spent, counted from #chosenAt, and how many ids it has given.
  #age = 0;
  #used = 0;
  // The run of milliseconds in which callers waited: its length, its widest rectangle, and the
  // millisecond that would continue it.
  #waits = 0;
  #filled = 0;
  #waitedFor = 0;

  /**
   * @param {Supplier} supplier
   * @param {number} timeoutMs
   * @param {{ ms: number }} newest The time of the generator's newest id, which outlives close().
   */
  constructor(supplier, timeoutMs, newest) {
    this.#supplier = supplier;
    this.#timeoutMs = timeoutMs;
    this.#newest = newest;
    this.maxBatch = supplier.maxBatch;
  }

  layout() {
    return this.#supplier.layout();
  }

  close() {
    this.#supplier.close();
  }

  get #ms() {
    return this.#chosenAt + this.#age;
  }

  /** With small integers and asIntN(), V8 reckons in registers and makes just one bigint. */
  #spend() {
    return BigInt.asIntN(64, this.#first + BigInt(this.#age) * this.#step + BigInt(this.#used++));
  }

  /** An id, if the chosen rectangle has one now. */
  quick() {
    const now = realNow(), age = now - this.#chosenAt;
    if (age < this.#term && now > this.#newest.ms) {
      this.#newest.ms = now;
      this.#age = age | 0;
      this.#used = 0;
    }
    return age === this.#age && this.#used < this.#width ? this.#spend() : undefined;
  }

  /**
   * Fills ids on from that index, while this millisecond has any. Returns where it stopped.
   * @param {BigInt64Array} ids
   * @param {number} at
   */
  #give(ids, at) {
    while (at < ids.length && this.#used < this.#width) ids[at++] = this.#spend();
    return at;
  }

  /**
   * The widest rectangle that covers this millisecond.
   * @param {number} now
   */
  #choose(now) {
    this.#held = [...this.#held, ...this.#supplier.arrivals()].filter(({ end }) => end > now);
    return this.#held.filter(({ start }) => start <= now).sort((a, b) => b.width - a.width)[0];
  }

  /**
   * @param {Rectangle} chosen
   * @param {number} now
   * @param {number} demand
   * @returns {Steps<void>}
   */
  *#enter(chosen, now, demand) {
    const { epochMs, time } = chosen.layout, endMs = epochMs + 2 ** time.bits;
    if (now < epochMs || now >= endMs) throw outOfRange();
    const reviewAt = yield* this.#supplier.review(chosen, now, demand);
    if (!reviewAt) {
      this.#held = this.#held.filter((held) => held !== chosen);
    } else if (now > this.#newest.ms) {
      this.#width = chosen.width;
      this.#step = 1n << BigInt(time.shift);
      this.#first = BigInt(now - epochMs) * this.#step + chosen.first;
      this.#term = Math.min(Math.min(reviewAt, chosen.end, endMs) - now, MAX_TERM_MS) | 0;
      this.#newest.ms = this.#chosenAt = now;
      this.#age = this.#used = 0;
    }
  }

  /** Counts a millisecond that ran out, and returns the demand that a run of them shows. */
  #countWait() {
    if (this.#waitedFor !== this.#ms) this.#waits = this.#filled = 0;
    this.#filled = Math.max(this.#filled, this.#width);
    return ++this.#waits >= PATIENCE_MS ? GROWTH * this.#filled : 0;
  }

  /**
   * @param {BigInt64Array} ids
   * @returns {Steps<void>}
   */
  *fill(ids) {
    let wait = new Wait(this.#timeoutMs), asked = false, waited = false;
    for (let done = 0; done < ids.length;) {
      const now = realNow(), behind = this.#newest.ms - now;
      if (behind > MAX_WAIT_MS) throw clockBehind(behind);
      if (behind < 0) {
        const chosen = this.#choose(now), needed = Math.ceil((ids.length - done) / PATIENCE_MS);
        const demand = Math.max(needed, waited ? this.#countWait() : 0);
        this.#waitedFor = waited ? now : 0;
        waited = false;
        if (chosen) {
          yield* this.#enter(chosen, now, demand);
        } else if (this.#held.length) {
          const ms = Math.min(...this.#held.map(({ start }) => start)) - now;
          if (ms > wait.left) throw clockBehind(ms);
          yield wait.sleep(ms);
        } else {
          if (asked) wait.check();
          yield* this.#supplier.obtain(demand, asked, wait);
          asked = true;
        }
      }
      if (now === this.#ms && now === this.#newest.ms && this.#used < this.#width) {
        done = this.#give(ids, done);
        wait = new Wait(this.#timeoutMs);
        asked = false;
      } else if (behind >= 0) {
        wait.check();
        yield wait.sleep(NAP_MS);
        waited = true;
      }
    }
  }
}

module.exports = { Spender };
