// SPDX-License-Identifier: MIT
// calls.js CASE: blocking and waiting calls together, which the common suite cannot mix.
"use strict";
const assert = require("node:assert/strict");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const { setImmediate: turn } = require("node:timers/promises");
const { Generator } = require("snowflake-device");

const service = process.env.SERVICE, timeoutMs = 3000000;

const cases = {
  async order() {
    for (const device of ["local", service, `loan+${service}`]) {
      for (const maxAgeMs of [0, 60000]) {
        const ids = new Generator({ device, maxAgeMs, timeoutMs }), all = new Set();
        let newest = 0n;
        const begin = () => {
          const floor = newest;
          return (taken) => {
            assert.ok(taken[0] > floor, `${device}, ${maxAgeMs}: ${taken[0]} is below ${floor}`);
            for (const id of taken) {
              assert.ok(all.size < all.add(id).size, `${id} came twice`);
              if (id > newest) newest = id;
            }
          };
        };
        for (let round = 1; round <= 60; round++) {
          const pending = ids.takeAsync(round * 7).then(begin());
          for (let turns = round % 4; turns; turns--) await turn();
          if (round % 7 === 0) ids.close();
          for (let calls = 1 + (round % 5); calls; calls--) begin()([ids.nextId()]);
          await pending;
          begin()([ids.nextId()]);
        }
      }
    }
  },

  // The event loop never turns here, so nothing can be left for it to free.
  memory() {
    const ids = new Generator({ device: service, timeoutMs });
    const after = (calls) => {
      for (let call = 0; call < calls; call++) ids.nextId();
      global.gc();
      const { heapUsed, external } = process.memoryUsage();
      return heapUsed + external;
    };
    const start = after(1000), growth = after(3000) - start;
    assert.ok(growth < 3000 * 100, `${growth / 3000} bytes for each call`);
  },

  // The service answers from the same event loop, and every blocking call throws.
  async loop() {
    const server = http.createServer((_, response) => response.end('{"ids": ["7"]}'));
    await once(server.listen(0, "127.0.0.1"), "listening");
    for (const name of Object.keys(fs)) if (/Sync$/.test(name)) fs[name] = () => assert.fail(name);
    Atomics.wait = () => assert.fail("Atomics.wait");
    const device = `http://127.0.0.1:${server.address().port}`;
    assert.equal(await new Generator({ device, timeoutMs }).nextIdAsync(), 7n);
    server.close();
    server.closeAllConnections();
    for (const options of [{ device: "local", layout: "41,10,2@2024-01-01" },
      { device: `loan+${service}` }]) {
      assert.equal(new Set(await new Generator({ ...options, timeoutMs }).takeAsync(50)).size, 50);
    }
  },

  async stopped() {
    const ids = new Generator({ device: "local", timeoutMs: 200 });
    assert.throws(() => ids.take(5000), { state: "busy" });
    await assert.rejects(ids.takeAsync(1), { state: "busy" });
  },
};

// A process that ends with a promise pending has not passed.
process.exitCode = 1;
Promise.resolve(cases[process.argv[2]]()).then(() => (process.exitCode = 0));
