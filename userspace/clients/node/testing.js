// SPDX-License-Identifier: MIT
"use strict";
const { Unavailable } = require("./lib/errors");
const { testing } = require("./lib/generator");

/** @type {typeof import("./testing").refuse} */
exports.refuse = (state = "clock_behind", retryAfterMs = undefined) => {
  const outer = testing.refusal;
  testing.refusal = () => new Unavailable(state, "refused for a test", retryAfterMs);
  return () => {
    testing.refusal = outer;
  };
};
