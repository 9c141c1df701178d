// SPDX-License-Identifier: MIT
"use strict";

class Unavailable extends Error {
  /**
   * @param {string} state
   * @param {string} detail
   * @param {number} [retryAfterMs]
   */
  constructor(state, detail, retryAfterMs) {
    super(`${state}: ${detail}`);
    this.name = "Unavailable";
    this.state = state;
    this.detail = detail;
    this.retryAfterMs = retryAfterMs;
  }
}

class ConfigError extends Error {}
ConfigError.prototype.name = "ConfigError";

const outOfRange = () =>
  new Unavailable("out_of_range", "the clock is outside the range of the time field");

/** @param {number} ms */
const clockBehind = (ms) =>
  new Unavailable("clock_behind", "the clock is behind the newest id or the start of the grant",
    Math.max(ms, 1));

module.exports = { ConfigError, Unavailable, clockBehind, outOfRange };
