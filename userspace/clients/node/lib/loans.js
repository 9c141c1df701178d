// SPDX-License-Identifier: MIT
// SNOWFLAKE_DEVICE=loan+http://. "Loans" in docs/contract.md gives the policy.
/* eslint no-dupe-class-members: off */ // ESLint 6 takes all private methods for one.
/* eslint require-yield: off */ // A supplier's methods give steps, whether or not they need any.
"use strict";
const { realNow } = require("./clock");
const { Layout } = require("./layout");
const { collect } = require("./thread");

/**
 * @template T
 * @typedef {import("./steps").Steps<T>} Steps
 */
/** @typedef {import("./spender").Rectangle} Rectangle */
/** @typedef {import("./thread").Request} Request */

const STANDING_WIDTH = 4, STANDING_MS = 60000;
const MAX_WIDTH = 2048, BURST_MS = 300;
const PAUSE_MS = 1000;
const GLANCE_MS = 100;

class Loans {
  // Nothing is gained by reading ahead.
  maxBatch = 0;
  #service;
  #layout;
  /** @type {Rectangle[]} */
  #arrived = [];
  #standingEnd = 0;
  #standingDue = 0;
  #burstAfter = 0;
  /** @type {Request | undefined} */
  #background;

  /**
   * @param {import("./service").Service} service
   * @param {Layout | undefined} layout
   */
  constructor(service, layout) {
    this.#service = service;
    this.#layout = layout;
  }

  /** @returns {Steps<Layout>} */
  *layout() {
    return this.#layout ?? (yield* this.#service.layout());
  }

  close() {
    this.#service.close();
  }

  arrivals() {
    collect();
    return this.#arrived.splice(0);
  }

  /**
   * @param {Record<string, number>} wish
   * @param {(loan: Rectangle | undefined) => void} ended
   */
  #borrow(wish, ended) {
    return this.#service.send("/internal/loans", wish, (result) => {
      let loan;
      try {
        const it = result();
        const layout = Layout.ofModule(
          [it.time_bits, it.dc_bits, it.worker_bits, it.seq_bits], it.epoch_ms);
        this.#layout = this.#layout ?? layout;
        this.#layout.require(layout);
        const slot = (BigInt(it.dc) << BigInt(it.worker_bits)) | BigInt(it.worker);
        const first = (slot << BigInt(it.seq_bits)) | BigInt(it.first_seq);
        loan = { layout, start: it.not_before_ms, end: it.not_after_ms, first, width: it.width };
        this.#arrived.push(loan);
      } finally {
        ended(loan);
      }
    });
  }

  #standing() {
    const wish = { width: STANDING_WIDTH, length_ms: STANDING_MS, start_ms: this.#standingEnd };
    return this.#borrow(wish, (loan) => {
      const now = realNow();
      if (loan) this.#standingEnd = loan.end;
      this.#standingDue = now + Math.max((this.#standingEnd - now) / 2, PAUSE_MS);
    });
  }

  /** @param {number} demand */
  #burst(demand) {
    const width = Math.min(demand, MAX_WIDTH);
    return this.#borrow({ width, length_ms: BURST_MS }, (loan) => {
      if (!loan) this.#burstAfter = realNow() + PAUSE_MS;
      else if (loan.width < width) this.#burstAfter = loan.end;
    });
  }

  /**
   * @param {number} demand
   * @param {boolean} again
   * @returns {Steps<void>}
   */
  *obtain(demand, again) {
    // With nothing in hand, a standing loan that seems to last is one that a clock step lost.
    this.#standingEnd = this.#standingDue = 0;
    yield demand > STANDING_WIDTH && !again ? this.#burst(demand) : this.#standing();
  }

  /**
   * @param {Rectangle} chosen
   * @param {number} now
   * @param {number} demand
   * @returns {Steps<number>}
   */
  *review({ width }, now, demand) {
    if (!this.#background?.pending) {
      if (now >= this.#standingDue) {
        this.#background = this.#standing();
      } else if (demand > 2 * width && width < MAX_WIDTH && now >= this.#burstAfter) {
        this.#background = this.#burst(demand);
      }
    }
    return Math.max(this.#standingDue, now + GLANCE_MS);
  }
}

module.exports = { Loans };
