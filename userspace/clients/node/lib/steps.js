// SPDX-License-Identifier: MIT
// Each source is written once, as a generator function that yields a step wherever it could
// block. runSync() and runAsync() carry the steps out, and hand each result or error back.
"use strict";
const { fs, util } = require("./builtins");

/** @typedef {{ sync(): unknown, async(): Promise<unknown> }} Step */
/**
 * @template T
 * @typedef {Generator<Step, T, any>} Steps
 */

/**
 * A call of the fs module, by the name that takes a callback.
 * @param {string} name
 * @param {...unknown} args
 * @returns {Step}
 */
function file(name, ...args) {
  const calls = /** @type {Record<string, any>} */ (fs);
  return {
    sync: () => calls[`${name}Sync`](...args),
    async: () => util.promisify(calls[name])(...args),
  };
}

/**
 * The result of the step, or undefined if it fails with that code.
 * @param {string} code
 * @param {Step} step
 * @returns {Steps<{ value: any } | undefined>}
 */
function* unless(code, step) {
  try {
    return { value: yield step };
  } catch (/** @type {any} */ error) {
    if (error.code !== code) throw error;
    return undefined;
  }
}

/**
 * @template T
 * @param {Steps<T>} steps
 * @returns {T}
 */
function runSync(steps) {
  let next = steps.next();
  while (!next.done) {
    let value;
    try {
      value = next.value.sync();
    } catch (error) {
      next = steps.throw(error);
      continue;
    }
    next = steps.next(value);
  }
  return next.value;
}

/**
 * @template T
 * @param {Steps<T>} steps
 * @returns {Promise<T>}
 */
async function runAsync(steps) {
  let next = steps.next();
  while (!next.done) {
    next = await next.value.async().then((value) => steps.next(value), (e) => steps.throw(e));
  }
  return next.value;
}

module.exports = { file, runAsync, runSync, unless };
