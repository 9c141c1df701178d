// SPDX-License-Identifier: MIT
// What the bits of an id mean. docs/decoding.md has the grammar of a layout.
"use strict";
const { util } = require("./builtins");
const { ConfigError } = require("./errors");

const BUILT_IN = new Map([
  ["twitter", "41,5,5,12@1288834974657"],
  ["discord", "time:42,worker:5,process:5,sequence:12@1420070400000"],
  ["instagram", "time:41,shard:13,sequence:10@1314220021721"],
  ["mastodon", "time:48,tail:16@0"],
  ["sonyflake", "time:39x10ms,sequence:8,machine:16@1409529600000"],
  ["sonyflake2", "time:39x10ms,sequence:8,machine:16@1735689600000"],
  ["tsid", "42,10,12@1577836800000"],
  ["seata", "worker:10,time:41,sequence:12@1588435200000"],
]);
const USUAL_NAMES = ["", "", "time sequence", "time node sequence", "time dc worker sequence"];
const TAKEN = /^(id|unix_ms|age_ms|layout|sign|unused|count|error|kind)$/;
const SPACES = " \t\r\n\v\f\u00a0\u2009\u200b\u200e\u200f\u202a\u202c\u202f\u2060\u3000\ufeff";
const EDGE = `[${SPACES}"'\`\u2018\u2019\u201c\u201d,;]+`;
const PASTED = new RegExp(`^${EDGE}|${EDGE}$`, "g");
const SIGN = /^(?:0*1|(?:sign|unused) *: *(\d+)) *[,/]/;
const FIELD = /^ *(?:([a-z][a-z0-9_]{0,14}) *: *)?(\d{1,9})(?:x(\d{1,9})(m?s))? *$/;
const DATE_AS_NUMBER = /^(19[7-9]\d|2[01]\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])\d{4}$/;
const DATE = new RegExp(String.raw`^(\d{4}-\d\d-\d\d)(?:[t ]([01]\d|2[0-3]):([0-5]\d)` +
  String.raw`(?::([0-5]\d|60)(?:[.,](\d+))?)?` +
  String.raw` ?(?:z|utc|gmt|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?))?$`);

/** @typedef {{ name: string, bits: number, shift: number }} Field */

/** @type {(field: Field, id: bigint) => bigint} */
const valueOf = (field, id) => BigInt.asUintN(field.bits, id >> BigInt(field.shift));

/** @type {(widths: number[]) => number} */
const sum = (widths) => widths.reduce((total, bits) => total + bits, 0);

/** @param {string} text */
function parseEpoch(text) {
  const seconds = /^@(\d{1,10})(?:[.,](\d+))?$/.exec(text), date = DATE.exec(text);
  let ms = NaN;
  if (/^(0+|\d{12,13})$/.test(text) && !DATE_AS_NUMBER.test(text)) {
    ms = Number(text);
  } else if (seconds) {
    ms = Number(seconds[1] + `${seconds[2] ?? ""}000`.slice(0, 3));
  } else if (date && new Date(date[1]).toJSON()?.startsWith(date[1])) {
    const [hour, minute, second, , , hours, minutes] = date.slice(2).map((n) => Number(n ?? 0));
    const zone = (hours * 60 + minutes) * (date[6] === "-" ? -1 : 1);
    ms = Date.parse(date[1]) + (hour * 60 + minute - zone) * 60000 + second * 1000 +
      Number(`${date[5] ?? ""}000`.slice(0, 3));
  }
  if (ms >= 0) return ms;
  throw new Error("the epoch must be Unix milliseconds, 2020-01-01 or 2020-01-01T09:30:00Z");
}

/**
 * @param {string[]} given
 * @param {number[]} widths
 */
function nameFields(given, widths) {
  let names = given.map((name) => (name === "timestamp" ? "time" : name));
  if (!names[0] && !names[1] && widths[0] < 28 && widths[1] >= 28) {
    throw new Error("the time seems not to be first; name the fields");
  }
  names[0] = names[0] || "time";
  if (names.join("") === "time" && names[0] === "time") {
    names = (USUAL_NAMES[names.length] ?? "").split(" ");
  }
  if (names.length < 2 || names.length > 8 || names.includes("") || !names.includes("time")) {
    throw new Error("give 2 to 4 widths, or name up to 8, as in time:41,shard:13,sequence:10");
  }
  if (new Set(names).size < names.length || names.some((name) => TAKEN.test(name))) {
    throw new Error("a field's name is taken");
  }
  return names;
}

/** @param {string} name */
function parse(name) {
  const [, all = "", epoch = ""] = /^([^@]*)@(.*)$/.exec(BUILT_IN.get(name) ?? name) ?? [];
  const sign = SIGN.exec(all);
  const found = all.replace(SIGN, "").split(/[,/]/).map((part) => {
    const field = FIELD.exec(part);
    if (field) return field;
    throw new Error(`choose ${[...BUILT_IN.keys()].join(", ")}, ` +
      "or give widths and an epoch, as in 41,5,5,12@2020-01-01");
  });
  const widths = found.map((field) => Number(field[2]));
  const names = nameFields(found.map((field) => field[1] ?? (field[3] ? "time" : "")), widths);
  const time = found[names.indexOf("time")];
  const tickMs = Number(time[3] ?? 1) * (time[4] === "s" ? 1000 : 1);
  if (tickMs < 1 || tickMs > 86400000 || found.some((field) => field !== time && field[3])) {
    throw new Error("only the time has a tick, of 1 ms to a day, as in 39x10ms");
  }
  if (sum(widths) + (sign ? Number(sign[1] ?? 1) : 0) > 64 || !Number(time[2])) {
    throw new Error("the widths must add up to at most 64 bits, with some for the time");
  }
  return new Layout(name, names, widths, parseEpoch(epoch.replace(PASTED, "")), tickMs);
}

class Layout {
  /**
   * @param {string} name
   * @param {string[]} names
   * @param {number[]} widths
   * @param {number} epochMs
   */
  constructor(name, names, widths, epochMs, tickMs = 1) {
    this.name = name;
    this.epochMs = epochMs;
    this.tickMs = tickMs;
    this.fields = widths.map((bits, i) =>
      ({ name: names[i], bits, shift: sum(widths.slice(i + 1)) }));
    this.time = this.fields[names.indexOf("time")];
    this.last = this.fields[names.length - 1];
    this.bits = sum(widths);
    // Half of a millisecond's ids: a larger read would often have to sleep.
    this.maxBatch = Math.min(Math.floor(2 ** this.last.bits / 2), 4096);
    this.suitsLocal = names[0] === "time" && tickMs === 1 && this.bits < 64 &&
      /^(sequence|seq|tail)$/.test(this.last.name) && this.time.shift > this.last.bits;
    // Equal for two layouts that differ only in their names.
    this.shape = [epochMs, tickMs, this.time.shift, ...widths.filter(Boolean)].join();
  }

  /**
   * @param {number[]} widths
   * @param {number} epochMs
   */
  static ofModule(widths, epochMs) {
    return new Layout(`${widths.join()}@${epochMs}`, USUAL_NAMES[4].split(" "), widths, epochMs);
  }

  /** @param {string} text */
  static parse(text) {
    try {
      return parse(text.replace(PASTED, "").toLowerCase());
    } catch (/** @type {any} */ error) {
      throw new ConfigError(`layout ${JSON.stringify(text)}: ${error.message}`);
    }
  }

  /** @param {Layout} actual */
  require(actual) {
    if (actual.shape === this.shape) return;
    throw new ConfigError(`the source has the layout ${actual.name}, not ${this.name}`);
  }

  /** @type {typeof import("..").decode} */
  decode(given) {
    if (typeof given !== "bigint" && typeof given !== "string") {
      throw new TypeError("an id is a bigint or a string; a number has lost its last digits");
    }
    if (!/^\s*-?\d{1,20}\s*$/.test(String(given))) {
      throw new RangeError(`${JSON.stringify(String(given).slice(0, 40))} is not an id in decimal`);
    }
    let id = BigInt(given);
    // As a signed column holds it.
    if (this.bits === 64 && id === BigInt.asIntN(64, id)) id = BigInt.asUintN(64, id);
    const unixMs = this.epochMs + Number(valueOf(this.time, id)) * this.tickMs;
    if (id >> BigInt(this.bits) || !Number.isSafeInteger(unixMs)) {
      throw new RangeError(`${id} does not fit the layout ${this.name}`);
    }
    const others = this.fields.filter((field) => field !== this.time);
    const fields = Object.fromEntries(others.map((field) => [field.name, valueOf(field, id)]));
    const [, dc, worker] = this.fields;
    if (this.fields.length === 4 && dc.name === "dc" && worker.name === "worker") {
      fields.node = fields.node ?? (fields.dc << BigInt(worker.bits)) | fields.worker;
    }
    return { id, unixMs, time: new Date(unixMs), fields };
  }

  /** @type {typeof import("..").bounds} */
  bounds(from, to) {
    const [start, end] = [from, to].map((when) => {
      const ms = util.types.isDate(when) ? when.getTime() : when;
      if (Number.isSafeInteger(ms)) return ms;
      throw new TypeError("a time is a valid Date, or whole Unix milliseconds");
    });
    if (this.time !== this.fields[0]) {
      throw new RangeError(`ids of the layout ${this.name} do not sort by time`);
    }
    if (end < start) throw new RangeError("the range ends before it starts");
    const first = Math.max(Math.floor((start - this.epochMs) / this.tickMs), 0);
    const last = Math.min(Math.floor((end - this.epochMs) / this.tickMs), 2 ** this.time.bits - 1);
    if (last < first) throw new RangeError(`no id of the layout ${this.name} is from that time`);
    const shift = BigInt(this.time.shift);
    return [BigInt(first) << shift, (BigInt(last + 1) << shift) - 1n];
  }
}

const TWITTER = Layout.parse("twitter");

module.exports = { Layout, TWITTER };
