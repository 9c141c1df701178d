// SPDX-License-Identifier: MIT
// The program of the thread that thread.js starts: "HTTP" in docs/contract.md.
//
// It is text, because a bundle has no file of ours to start, and bundlers rewrite functions to call
// helpers that the thread would lack. "make lint-node" checks it as code.
"use strict";

module.exports = String.raw`// SPDX-License-Identifier: MIT
"use strict";
const fs = require("node:fs");
const { port, replies } = require("node:worker_threads").workerData;

/**
 * @typedef {{ id?: number, service: number, urls: string[], tokenFile: string, timeoutMs: number,
 *   route: string, body?: any }} Ask
 * @typedef {{ state?: string, detail: string, retryAfterMs?: number }} Failure
 * @typedef {{ value?: unknown, failure?: Failure }} Outcome
 * @typedef {import("node:http").Agent} Link An agent with one connection.
 */

const MAX_BYTES = 1 << 20, MAX_ATTEMPTS = 10, MAX_KEPT = 64;
const LOAN_KEYS = ["not_before_ms", "not_after_ms", "first_seq", "width", "dc", "worker",
  "epoch_ms", "time_bits", "dc_bits", "worker_bits", "seq_bits"];
const tokenBytes = Buffer.allocUnsafe(MAX_BYTES + 1);
/**
 * Each service's last successful attempt, the oldest first.
 * @type {Map<number, { url: string, ms: number, link?: Link }>}
 */
const winners = new Map();

/** @param {string} path */
function readToken(path) {
  let size = 0, fd;
  try {
    // A FIFO must not hang the thread.
    fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    for (let got = 1; got && size <= MAX_BYTES; size += got) {
      got = fs.readSync(fd, tokenBytes, size, tokenBytes.length - size, null);
    }
  } catch (/** @type {any} */ error) {
    throw new Error("cannot read the token file: " + error.message);
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
  const file = "the token file " + path;
  if (size > MAX_BYTES) throw new Error(file + " is too large; the limit is 1 MiB");
  const text = tokenBytes.toString("utf8", 0, size).replace(/(^|\s)#.*/gm, "");
  const token = text.trim().split(/[\r\n]/, 1)[0].trim();
  if (/^[!-~]{1,256}$/.test(token)) return token;
  throw new Error(file + " must have a token alone on a line, in ASCII");
}

/**
 * Each returns nothing for an answer that is not the service's.
 * @type {Record<string, (answer: any, body: any) => unknown>}
 */
const readers = {
  "/status": ({ device }) => typeof device?.layout === "string" && device.layout,
  "/internal/ids"({ ids: texts }, { count }) {
    if (!Array.isArray(texts) || texts.length !== count) return undefined;
    // One of 2^63 or more turns negative.
    const ids = BigInt64Array.from(texts, (text) =>
      (typeof text === "string" && /^\d{1,19}$/.test(text) ? BigInt(text) : -1n));
    return ids.every((id, i) => id > (ids[i - 1] ?? -1n)) && ids;
  },
  "/internal/loans": (it) =>
    LOAN_KEYS.every((key) => Number.isSafeInteger(it[key]) && it[key] >= 0) &&
    it.time_bits && it.time_bits + it.dc_bits + it.worker_bits + it.seq_bits < 64 &&
    it.dc < 2 ** it.dc_bits && it.worker < 2 ** it.worker_bits &&
    it.width && it.first_seq + it.width <= 2 ** it.seq_bits &&
    it.not_before_ms < it.not_after_ms && it,
};

/** @type {(url: string, cause: string) => Outcome} */
const unreachable = (url, cause) =>
  ({ failure: { state: "unreachable", detail: url + ": " + cause } });

/**
 * @param {Ask} ask
 * @param {string} url
 * @param {import("node:http").IncomingMessage} response
 * @param {string} text
 * @returns {Outcome}
 */
function judge({ route, body }, url, { statusCode: status = 0, headers }, text) {
  let answer;
  try {
    answer = JSON.parse(text) ?? {};
  } catch {
    answer = {};
  }
  if (status === 200) {
    if (answer.state === "no_device") {
      return { failure: { state: "no_device", detail: url + " has no device" } };
    }
    const value = readers[route](answer, body);
    return value ? { value } : unreachable(url, "it did not answer as snowflake-httpd does");
  }
  let { message, state } = answer.error ?? {};
  message = typeof message === "string" ? ": " + message.slice(0, 500) : "";
  const detail = url + " answered " + status + message;
  if (status === 429) {
    state = "rate_limited";
  } else if (status < 300 || status === 408) {
    state = undefined;
  } else if (status < 500 && status !== 409) {
    let advice = "is that the address of snowflake-httpd?";
    if (status === 401) advice = "check SNOWFLAKE_TOKEN_FILE";
    if (status === 404 && route === "/internal/loans") {
      advice = "the service does not lend, or that is not its address";
    }
    return { failure: { detail: detail + "; " + advice } };
  }
  if (typeof state !== "string" || !/^[a-z_]{1,32}$/.test(state)) state = "unreachable";
  const seconds = headers["retry-after"] ?? "";
  const retryAfterMs = /^\d{1,9}$/.test(seconds) ? Number(seconds) * 1000 : undefined;
  return { failure: { state, detail, retryAfterMs } };
}

/** @param {Ask} ask */
function bodyOf({ route, body }) {
  if (route !== "/internal/loans") return JSON.stringify(body);
  const now = Date.now(), start = body.start_ms;
  // After a step back of the clock, the last loan may end too late to be continued.
  const follows = now < start && start < now + body.length_ms;
  return JSON.stringify({ ...body, now_ms: now, start_ms: follows ? start : undefined });
}

/** @type {(url: string) => Pick<typeof import("node:http"), "Agent" | "request">} */
const clientOf = (url) => require(/^https/i.test(url) ? "node:https" : "node:http");

/**
 * @param {Ask} ask
 * @param {Record<string, string>} headers
 * @param {string} url
 * @param {Link} agent
 * @returns {Promise<Outcome>}
 */
function attempt(ask, headers, url, agent) {
  return new Promise((resolve) => {
    /** @param {any} error */
    const fail = (error) => resolve(unreachable(url, error.message || error.code));
    const method = ask.body ? "POST" : "GET";
    const request = clientOf(url).request(url + ask.route, { method, headers, agent });
    request.on("error", fail).on("upgrade", (_, socket) => {
      socket.destroy();
      fail({ message: "it answered 101" });
    }).on("response", (response) => {
      /** @type {Buffer[]} */
      const chunks = [];
      let size = 0;
      response.on("error", fail).on("data", (chunk) => {
        if ((size += chunk.length) > MAX_BYTES) fail({ message: "its answer is over 1 MiB" });
        else chunks.push(chunk);
      }).on("end", () => resolve(judge(ask, url, response, Buffer.concat(chunks).toString())));
    }).end(bodyOf(ask));
  });
}

/** @param {number} service */
function forget(service) {
  winners.get(service)?.link?.destroy();
  winners.delete(service);
}

/**
 * @param {Ask} ask
 * @param {Record<string, string>} headers
 * @param {(outcome: Outcome) => void} reply
 */
function race(ask, headers, reply) {
  const { service, urls, timeoutMs } = ask, last = winners.get(service);
  const at = last ? urls.indexOf(last.url) : Math.floor(Math.random() * urls.length);
  const patience = Math.max(timeoutMs / 100, 2 * (last?.ms ?? 0));
  let turn = [...urls.slice(at), ...urls.slice(0, at)], spare = Math.max(MAX_ATTEMPTS, urls.length);
  /** @type {Set<Link>} */
  const running = new Set();
  /** @type {Failure | undefined} */
  let failure;
  /** @type {NodeJS.Timeout | undefined} */
  let next;
  // Loading a client is slow, and no fault of the service's.
  urls.forEach(clientOf);
  const deadline = setTimeout(() =>
    end(failure ? { failure } : unreachable(urls.join(), "timed out")), timeoutMs);

  /** @param {Outcome} outcome */
  function end(outcome) {
    reply(outcome);
    clearTimeout(deadline);
    clearTimeout(next);
    for (const link of running) link.destroy();
    running.clear();
  }

  /**
   * @param {string} url
   * @param {Failure} newest
   */
  function failed(url, newest) {
    const { state } = newest;
    if (!state || state === "rate_limited") turn = turn.filter((other) => other !== url);
    if (!failure || failure.state === "unreachable" || state !== "unreachable") failure = newest;
    launch();
  }

  /** @param {Link} [kept] */
  async function launch(kept) {
    clearTimeout(next);
    const [url] = turn;
    if (!spare || !url) return running.size || end({ failure });
    spare--;
    turn = [...turn.slice(1), url];
    next = setTimeout(launch, patience);
    const link = kept ?? new (clientOf(url).Agent)({ keepAlive: true }), start = performance.now();
    running.add(link);
    const outcome = await attempt(ask, headers, url, link);
    if (!running.delete(link)) return undefined;
    if (outcome.failure) {
      link.destroy();
      return failed(url, outcome.failure);
    }
    forget(service);
    winners.set(service, { url, ms: performance.now() - start, link });
    if (winners.size > MAX_KEPT) forget(winners.keys().next().value);
    return end(outcome);
  }

  launch(last?.link);
  if (last) last.link = undefined;
}

port.on("message", (/** @type {Ask} */ ask) => {
  /** @param {Outcome} outcome */
  const reply = (outcome) => {
    port.postMessage({ id: ask.id, ...outcome });
    Atomics.add(replies, 0, 1);
    Atomics.notify(replies, 0);
  };
  if (!ask.id) return forget(ask.service);
  /** @type {Record<string, string>} */
  const headers = ask.body ? { "Content-Type": "application/json" } : {};
  try {
    if (ask.body && ask.tokenFile) headers.Authorization = "Bearer " + readToken(ask.tokenFile);
  } catch (/** @type {any} */ error) {
    return reply({ failure: { detail: error.message } });
  }
  return race(ask, headers, reply);
});
`;
