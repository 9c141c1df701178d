// SPDX-License-Identifier: MIT
// Bundles bundled.mjs in each way, and leaves the results in the folder that it is given.
"use strict";
const { promisify } = require("node:util");
const esbuild = require("esbuild");
const webpack = require("webpack");

const [, , path] = process.argv, entry = "./bundled.mjs";

async function bundle(format, minify) {
  const isModule = format === "esm";
  const name = `${minify ? "minified" : "plain"}.${isModule ? "mjs" : "cjs"}`;
  // Keeping names and an old target both make it add helpers to functions.
  await esbuild.build({
    entryPoints: [entry], bundle: true, platform: "node", format, minify, keepNames: minify,
    target: minify ? "es2020" : "esnext", outfile: `${path}/esbuild-${name}`,
  });
  const stats = await promisify(webpack)({
    entry, target: "node18", mode: minify ? "production" : "development",
    output: { path, filename: `webpack-${name}`, module: isModule },
    experiments: { outputModule: isModule },
  });
  if (stats.hasErrors() || stats.hasWarnings()) throw new Error(stats.toString());
}

for (const format of ["cjs", "esm"]) {
  for (const minify of [false, true]) bundle(format, minify);
}
