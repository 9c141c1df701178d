// SPDX-License-Identifier: MIT
// Node's own modules. An ES module that esbuild has bundled has no require() for them.
"use strict";

/** @type {(name: string) => any} */
const builtin = (name) => /** @type {any} */ (process).getBuiltinModule?.(name);

/** @type {typeof import("node:fs")} */
exports.fs = builtin("node:fs") ?? require("node:fs");
/** @type {typeof import("node:os")} */
exports.os = builtin("node:os") ?? require("node:os");
/** @type {typeof import("node:util")} */
exports.util = builtin("node:util") ?? require("node:util");
/** @type {typeof import("node:vm")} */
exports.vm = builtin("node:vm") ?? require("node:vm");
/** @type {typeof import("node:worker_threads")} */
exports.threads = builtin("node:worker_threads") ?? require("node:worker_threads");
