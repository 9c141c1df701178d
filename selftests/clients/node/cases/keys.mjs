// SPDX-License-Identifier: MIT
// Runs one list of an ORM's calls with its own keys and with ours, and prints what differs.
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { decode } from "snowflake-device";

/**
 * open(ours) gives the calls by name, and rows(), which reads each order's key by its name in SQL.
 * A call returns the orders that it has left in hand.
 */
export async function compare(open, stringify = JSON.stringify) {
  const results = [];
  for (const ours of [false, true]) {
    const { calls, rows, close } = await open(ours), seen = {};
    let before = {};
    for (const [name, call] of Object.entries(calls)) {
      const orders = JSON.parse(stringify([await call()].flat()));
      const keys = Object.fromEntries((await rows()).map((row) => [row.name, row.id]));
      seen[name] = {
        rows: Object.keys(keys).sort(),
        holdTheirKeys: orders.map((order) => String(order.id) === keys[order.name]),
      };
      if (ours) assert.deepEqual({ ...keys, ...before }, keys, `${name} changed a key`);
      before = keys;
    }
    for (const id of ours ? Object.values(before) : []) {
      assert.ok(Math.abs(decode(id).unixMs - Date.now()) < 3600000, id);
    }
    await close();
    results.push(seen);
  }
  const [own, ours] = results;
  for (const [name, seen] of Object.entries(ours)) {
    assert.ok(own[name].holdTheirKeys.every(Boolean), name);
    for (const aspect of Object.keys(seen)) {
      if (!isDeepStrictEqual(seen[aspect], own[name][aspect])) console.log(`${name}: ${aspect}`);
    }
  }
}
