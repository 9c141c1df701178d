// SPDX-License-Identifier: MIT
// One HTTP request. Node has no blocking kind, so for that this file also runs as a worker thread.
"use strict";
const { once } = require("node:events");
const http = require("node:http");
const https = require("node:https");
const threads = require("node:worker_threads");

/**
 * @typedef {{ url: string, body: string, headers: Record<string, string>, timeoutMs: number }} Ask
 * @typedef {{ status?: number, retryAfter?: string, text: string }} Reply
 *   With no status, the request failed, and the text says why.
 */

const MAX_ANSWER = 1 << 20;
const WORKER_START_MS = 60000;
const plain = new http.Agent({ keepAlive: true }), secure = new https.Agent({ keepAlive: true });

/**
 * @param {Ask} request
 * @returns {Promise<Reply>}
 */
async function send({ url, body, headers, timeoutMs }) {
  const signal = AbortSignal.timeout(Math.ceil(timeoutMs));
  const [client, agent] = /^https/i.test(url) ? [https, secure] : [http, plain];
  for (;;) {
    const link = client.request(url, { method: body ? "POST" : "GET", headers, agent, signal });
    try {
      // An error in the middle of the answer also ends the loop below.
      const [response] = await once(link.on("error", () => {}).end(body), "response");
      let text = "";
      for await (const chunk of response.setEncoding("utf8")) {
        if ((text += chunk).length > MAX_ANSWER) break;
      }
      return { status: response.statusCode, retryAfter: response.headers["retry-after"], text };
    } catch (/** @type {any} */ error) {
      if (signal.aborted) return { text: "timed out" };
      // The service closes idle connections, and a request is always safe to repeat.
      if (!link.reusedSocket) return { text: error.message || error.code };
    }
  }
}

/** @type {threads.Worker | undefined} */
let worker;

/**
 * @param {Ask} request
 * @returns {Reply}
 */
function sendSync(request) {
  if (!worker) {
    worker = new threads.Worker(__filename, { execArgv: [], workerData: __filename });
    worker.unref();
  }
  const done = new Int32Array(new SharedArrayBuffer(4));
  const { port1, port2 } = new threads.MessageChannel();
  worker.postMessage({ request, done, port: port2 }, [port2]);
  Atomics.wait(done, 0, 0, request.timeoutMs + WORKER_START_MS);
  const reply = threads.receiveMessageOnPort(port1);
  port1.close();
  return reply?.message ?? { text: "the worker thread that sends requests did not answer" };
}

if (threads.workerData === __filename) {
  threads.parentPort?.on("message", async ({ request, done, port }) => {
    port.postMessage(await send(request));
    Atomics.store(done, 0, 1);
    Atomics.notify(done, 0);
  });
}

module.exports = { send, sendSync };
