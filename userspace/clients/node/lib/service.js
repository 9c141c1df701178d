// SPDX-License-Identifier: MIT
// A client of snowflake-httpd.
/* eslint no-dupe-class-members: off */ // ESLint 6 takes all private methods for one.
"use strict";
const { ConfigError, Unavailable } = require("./errors");
const { Layout } = require("./layout");
const { send, sendSync } = require("./request");
const { file } = require("./steps");

/**
 * @template T
 * @typedef {import("./steps").Steps<T>} Steps
 */

const MAX_COUNT = 10000;

/**
 * @param {string} path
 * @returns {Steps<string>}
 */
function* readToken(path) {
  let text = "";
  try {
    text = yield file("readFile", path, "utf8");
  } catch (/** @type {any} */ error) {
    throw new ConfigError(`cannot read the token file: ${error.message}`);
  }
  const [token] = text.replace(/(^|\s)#.*/gm, "").trim().split(/\s*[\r\n]/);
  if (/^[!-~]{1,256}$/.test(token)) return token;
  throw new ConfigError(`the token file ${path} must have a token alone on a line, in ASCII`);
}

/**
 * @template T
 * @param {() => T} parse
 */
function orUndefined(parse) {
  try {
    return parse();
  } catch {
    return undefined;
  }
}

class Service {
  maxBatch = 1000;

  /**
   * @param {string} url
   * @param {string} tokenFile
   * @param {number} timeoutMs
   */
  constructor(url, tokenFile, timeoutMs) {
    if (!orUndefined(() => new URL(url)) || /[^!-~]|[@?#]/.test(url)) {
      // It may hold a password, so it is not shown.
      throw new ConfigError("the service's address must be http[s]://HOST[:PORT][/PATH]; " +
        "a token goes in the file SNOWFLAKE_TOKEN_FILE");
    }
    this.url = url.replace(/\/+$/, "");
    this.tokenFile = tokenFile;
    this.timeoutMs = timeoutMs;
  }

  /**
   * @param {string} route
   * @returns {Steps<any>}
   */
  *#ask(route, body = "") {
    /** @type {Record<string, string>} */
    const headers = body ? { "Content-Type": "application/json" } : {};
    if (body && this.tokenFile) {
      headers.Authorization = `Bearer ${yield* readToken(this.tokenFile)}`;
    }
    const request = { url: this.url + route, body, headers, timeoutMs: this.timeoutMs };
    /** @type {import("./request").Reply} */
    const { status, retryAfter = "", text } =
      yield { sync: () => sendSync(request), async: () => send(request) };
    if (!status) throw new Unavailable("unreachable", `${this.url}: ${text}`);
    const answer = orUndefined(() => JSON.parse(text));
    if (status === 200) return answer;

    const { message, state } = answer?.error ?? {};
    const detail = `${this.url} answered ${status}${message ? `: ${message}` : ""}`;
    if (status === 401) throw new ConfigError(`${detail}; check SNOWFLAKE_TOKEN_FILE`);
    if (status !== 429 && status < 500) {
      throw new ConfigError(`${detail}; is that the address of snowflake-httpd?`);
    }
    throw new Unavailable(status === 429 ? "rate_limited" : String(state || "unreachable"), detail,
      /^\d{1,9}$/.test(retryAfter) ? Number(retryAfter) * 1000 : undefined);
  }

  #garbled() {
    return new Unavailable("unreachable", `${this.url} did not answer as snowflake-httpd does`);
  }

  /** @returns {Steps<Layout>} */
  *layout() {
    const answer = yield* this.#ask("/status");
    if (answer?.state === "no_device") {
      throw new Unavailable("no_device", `${this.url} has no device`);
    }
    if (typeof answer?.device?.layout !== "string") throw this.#garbled();
    return Layout.parse(answer.device.layout);
  }

  /**
   * @param {BigInt64Array} ids
   * @returns {Steps<void>}
   */
  *fill(ids) {
    for (let done = 0; done < ids.length;) {
      const count = Math.min(ids.length - done, MAX_COUNT);
      const answer = yield* this.#ask("/internal/ids", JSON.stringify({ count, format: "string" }));
      if (!Array.isArray(answer?.ids) || answer.ids.length !== count) throw this.#garbled();
      let last = -1n;
      for (const text of answer.ids) {
        const id = typeof text === "string" && /^\d{1,19}$/.test(text) ? BigInt(text) : -1n;
        if (id <= last || id >> 63n) throw this.#garbled();
        ids[done++] = last = id;
      }
    }
  }
}

module.exports = { Service };
