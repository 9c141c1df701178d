// SPDX-License-Identifier: MIT
// An application to bundle. It notes each start in a file, which a thread that ran it would do too.
import { appendFileSync } from "node:fs";
import { Generator, nextId, nextIdAsync } from "snowflake-device";
import { fake } from "snowflake-device/testing";

appendFileSync("starts", "started\n");
const device = process.env.SNOWFLAKE_DEVICE;
const others = [`loan+${device}`, "local"].map((name) => new Generator({ device: name }).nextId());
const first = nextId();
nextIdAsync().then((second) => {
  fake();
  console.log([...others, first, second, nextId()].join(" "));
});
