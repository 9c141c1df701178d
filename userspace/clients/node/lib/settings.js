// SPDX-License-Identifier: MIT
// A generator's options, and the variables that they stand in for. Those are read on each use.
"use strict";
const { DEFAULT_PATH } = require("./device");
const { ConfigError } = require("./errors");
const { Layout } = require("./layout");

const OPTIONS = ["maxAgeMs", "device", "layout", "tokenFile", "timeoutMs"];
const DURATIONS = {
  maxAgeMs: { variable: "SNOWFLAKE_MAX_AGE_MS", least: 0, most: 60000, usual: 0 },
  timeoutMs: { variable: "SNOWFLAKE_TIMEOUT_MS", least: 1, most: 3600000, usual: 5000 },
};

/** @typedef {keyof typeof DURATIONS} Duration */

/** @type {(option: Duration, ms: number, name: string) => number} */
function checked(option, ms, name) {
  const { least, most } = DURATIONS[option];
  if (ms >= least && ms <= most) return Number(ms);
  throw new ConfigError(`${name} must be from ${least} to ${most}, a number of milliseconds`);
}

class Settings {
  #options;

  /** @param {import("..").Options} options */
  constructor(options) {
    const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
    if (unknown) throw new ConfigError(`unknown option ${unknown}; choose ${OPTIONS.join(", ")}`);
    for (const option of /** @type {Duration[]} */ (Object.keys(DURATIONS))) {
      checked(option, options[option] ?? DURATIONS[option].usual, option);
    }
    this.#options = { ...options };
  }

  /** @param {Duration} option */
  ms(option) {
    const { variable, usual } = DURATIONS[option];
    const text = process.env[variable]?.trim() || String(usual);
    const ms = this.#options[option] ?? (/^\d+$/.test(text) ? Number(text) : NaN);
    return checked(option, ms, variable);
  }

  get device() {
    return this.#options.device || process.env.SNOWFLAKE_DEVICE || DEFAULT_PATH;
  }

  get isRemote() {
    return /^(loan\+)?https?:\/\//i.test(this.device);
  }

  get layout() {
    const text = this.#options.layout || process.env.SNOWFLAKE_LAYOUT;
    return text ? Layout.parse(text) : undefined;
  }

  get tokenFile() {
    return this.#options.tokenFile || process.env.SNOWFLAKE_TOKEN_FILE || "";
  }
}

module.exports = { Settings };
