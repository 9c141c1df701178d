// SPDX-License-Identifier: MIT
// A client of snowflake-httpd. attempts.js sends its requests and checks the answers.
"use strict";
const { ConfigError } = require("./errors");
const { Layout } = require("./layout");
const { Request, forget } = require("./thread");

/**
 * @template T
 * @typedef {import("./steps").Steps<T>} Steps
 */

const MAX_COUNT = 10000;
const LOAN = /^loan\+/i;
let services = 0;

/** @param {string} url */
function isAddress(url) {
  try {
    return /^https?:\/\/[^/,]+(\/|$)/i.test(url) && !/[^!-~]|[@?#]/.test(url) && new URL(url);
  } catch {
    return false;
  }
}

class Service {
  maxBatch = 1000;
  #settings;

  /**
   * @param {string} setting
   * @param {string} tokenFile
   * @param {number} timeoutMs
   */
  constructor(setting, tokenFile, timeoutMs) {
    this.lends = LOAN.test(setting);
    const urls = setting.split(/\s*,\s*(?=(?:loan\+)?https?:\/\/)/i)
      .map((url) => (this.lends ? url.replace(LOAN, "") : url).replace(/\/+$/, ""));
    if (!urls.every(isAddress)) {
      // It may hold a password, so it is not shown.
      throw new ConfigError("the service's address must be [loan+]http[s]://HOST[:PORT][/PATH], " +
        "or several with commas between; a token goes in the file SNOWFLAKE_TOKEN_FILE");
    }
    this.#settings = { service: ++services, urls, tokenFile, timeoutMs };
  }

  /**
   * @param {string} route
   * @param {object} [body]
   * @param {import("./thread").Read} [read]
   */
  send(route, body, read) {
    return new Request({ ...this.#settings, route, body }, read);
  }

  /** @returns {Steps<Layout>} */
  *layout() {
    return Layout.parse(yield this.send("/status"));
  }

  /**
   * @param {BigInt64Array} ids
   * @returns {Steps<void>}
   */
  *fill(ids) {
    for (let done = 0; done < ids.length; done += MAX_COUNT) {
      const count = Math.min(ids.length - done, MAX_COUNT);
      ids.set(yield this.send("/internal/ids", { count, format: "string" }), done);
    }
    // Replicas whose clocks differ may have answered.
    if (ids.length > MAX_COUNT) ids.sort();
  }

  close() {
    forget(this.#settings.service);
  }
}

module.exports = { Service };
