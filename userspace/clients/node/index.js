// SPDX-License-Identifier: MIT
"use strict";
const { ConfigError, Unavailable } = require("./lib/errors");
const { Generator } = require("./lib/generator");

const shared = new Generator();

// One assignment for each, so that "import" finds the names.
exports.ConfigError = ConfigError;
exports.Generator = Generator;
exports.Unavailable = Unavailable;
exports.nextId = shared.nextId.bind(shared);
exports.nextIdAsync = shared.nextIdAsync.bind(shared);
exports.take = shared.take.bind(shared);
exports.takeAsync = shared.takeAsync.bind(shared);
exports.decode = shared.decode.bind(shared);
exports.bounds = shared.bounds.bind(shared);
