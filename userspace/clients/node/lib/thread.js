// SPDX-License-Identifier: MIT
// All requests go through one worker thread. So a call can block on one, a loan arrives while the
// event loop is busy, and fake timers stop no time-out.
"use strict";
const program = require("./attempts");
const { threads } = require("./builtins");
const { monotonic, stayFor } = require("./clock");
const { ConfigError, Unavailable } = require("./errors");

/**
 * @typedef {{ state?: string, detail: string, retryAfterMs?: number }} Failure
 *   One with no state is a configuration error.
 * @typedef {{ id: number, value?: any, failure?: Failure }} Reply
 * @typedef {(result: () => any) => any} Read
 *   Makes a request's result. Its argument returns the answer, or throws.
 */

const START_MS = 60000;
/** @type {Map<number, Request>} */
const pending = new Map();
// The thread counts its replies here.
const replies = new Int32Array(new SharedArrayBuffer(4));
let collected = 0, requests = 0;
/** @type {import("node:worker_threads").MessagePort | undefined} */
let port;

/** @param {Reply} reply */
const deliver = (reply) => pending.get(reply.id)?.end(reply);

/** @param {unknown} cause */
const lost = (cause) =>
  ({ state: "unreachable", detail: `the thread that sends requests failed: ${cause}` });

function start() {
  const { port1, port2 } = new threads.MessageChannel();
  // With no options or variables, it loads none of the application's --require or --import.
  new threads.Worker(program, {
    eval: true, execArgv: [], env: {}, workerData: { port: port2, replies }, transferList: [port2],
  }).on("error", (error) => {
    port = undefined;
    for (const id of pending.keys()) deliver({ id, failure: lost(error) });
  }).unref();
  port1.on("message", deliver).unref();
  return port1;
}

/** Delivers the replies that have come, with no need of the event loop. */
function collect() {
  const count = Atomics.load(replies, 0);
  if (count === collected) return;
  collected = count;
  for (let next; port && (next = threads.receiveMessageOnPort(port));) deliver(next.message);
}

/**
 * Closes that service's connection.
 * @param {number} service
 */
const forget = (service) => port?.postMessage({ service });

/** It is sent at once. As a step, it waits for the result. */
class Request {
  #id = ++requests;
  #timeoutMs;
  #read;
  /** @type {any} */
  #value;
  /** @type {unknown} */
  #error;
  /** @type {((value?: unknown) => void) | undefined} */
  #wake;

  /**
   * @param {{ timeoutMs: number } & Record<string, unknown>} ask
   * @param {Read} read
   */
  constructor(ask, read = (result) => result()) {
    this.#timeoutMs = ask.timeoutMs;
    this.#read = read;
    try {
      port = port ?? start();
    } catch (/** @type {any} */ error) {
      throw new ConfigError(`cannot start the thread that sends requests: ${error.message}`);
    }
    port.postMessage({ ...ask, id: this.#id });
    pending.set(this.#id, this);
  }

  get pending() {
    return pending.has(this.#id);
  }

  /** @param {Reply} reply */
  end({ value, failure }) {
    pending.delete(this.#id);
    try {
      this.#value = this.#read(() => {
        if (!failure) return value;
        const { state, detail, retryAfterMs } = failure;
        throw state ? new Unavailable(state, detail, retryAfterMs) : new ConfigError(detail);
      });
    } catch (error) {
      this.#error = error;
    }
    this.#wake?.();
  }

  #result() {
    if (this.#error) throw this.#error;
    return this.#value;
  }

  sync() {
    const deadline = monotonic() + this.#timeoutMs + START_MS;
    for (collect(); this.pending; collect()) {
      if (Atomics.wait(replies, 0, collected, deadline - monotonic()) === "timed-out") {
        this.end({ id: this.#id, failure: lost("it did not answer") });
      }
    }
    return this.#result();
  }

  async async() {
    if (this.pending) await stayFor(new Promise((resolve) => (this.#wake = resolve)));
    return this.#result();
  }
}

module.exports = { Request, collect, forget };
