// SPDX-License-Identifier: MIT
// /dev/snowflake. Node has no ioctl, so all but the ids comes from the node's folder in sysfs.
/* eslint require-yield: off */ // Every source gives its layout as steps.
/* global FinalizationRegistry */
"use strict";
const { fs, os } = require("./builtins");
const { realNow } = require("./clock");
const { ConfigError, Unavailable, clockBehind, outOfRange } = require("./errors");
const { Layout } = require("./layout");
const { file, runSync, unless } = require("./steps");

/**
 * @template T
 * @typedef {import("./steps").Steps<T>} Steps
 */

const { errno } = os.constants;
const DEFAULT_PATH = "/dev/snowflake";
// Node has no name for it.
const EKEYEXPIRED = 127;
// Closes the descriptor of a Device that nobody closed.
const forgotten = new FinalizationRegistry((/** @type {number} */ fd) => fs.closeSync(fd));

/**
 * @param {string} folder
 * @param {string[]} names
 * @returns {Steps<number[]>}
 */
function* readNumbers(folder, names) {
  const values = [];
  for (const name of names) {
    values.push(Number(yield file("readFile", `${folder}/${name}`, "utf8")));
  }
  return values;
}

/**
 * @param {string} path
 * @returns {Steps<Device>}
 */
function* open(path) {
  const found = yield file("stat", path);
  // Checked before the open, which a FIFO or a terminal at that path would hang.
  const major = Math.floor(found.rdev / 256) % 4096;
  const minor = (found.rdev % 256) + Math.floor(found.rdev / 2 ** 20) * 256;
  const folder = `/sys/dev/char/${major}:${minor}`;
  const isDevice = found.isCharacterDevice();
  if (isDevice && !(yield* unless("ENOENT", file("stat", "/sys/dev/char")))) {
    throw new ConfigError("Node needs /sys mounted to check the device");
  }
  // With no folder, the node is left from a module that was unloaded.
  if (!isDevice || !(yield file("readdir", folder)).includes("seq_bits")) {
    throw new ConfigError(`"${path}" is not the binary snowflake device`);
  }
  const names = ["epoch_ms", "time_bits", "dc_bits", "worker_bits", "seq_bits"];
  const [epochMs, ...widths] = yield* readNumbers(folder, names);
  return new Device(yield file("open", path, "r"), folder, Layout.ofModule(widths, epochMs));
}

class Device {
  #one = new BigInt64Array(1);
  // The calls in progress, and 1 until close(). A descriptor closed under a call could be given
  // to another file, which that call would then read.
  #users = 1;

  /**
   * @param {number} fd
   * @param {string} folder
   * @param {Layout} format
   */
  constructor(fd, folder, format) {
    this.fd = fd;
    this.folder = folder;
    this.format = format;
    this.maxBatch = format.maxBatch;
    forgotten.register(this, fd, this);
  }

  /**
   * @param {string} path
   * @returns {Steps<Device>}
   */
  static *open(path) {
    try {
      return yield* open(path);
    } catch (/** @type {any} */ error) {
      if (/^(ENOENT|ENXIO|ENODEV)$/.test(error.code)) {
        throw new Unavailable("no_device", `"${path}" is missing, or the module is not loaded; ` +
          "for development, set SNOWFLAKE_DEVICE=local");
      }
      throw error.code ? new ConfigError(`cannot open the device: ${error.message}`) : error;
    }
  }

  /** @returns {Steps<Layout>} */
  *layout() {
    return this.format;
  }

  /**
   * Throws, unless the read was only interrupted.
   * @param {any} error
   * @returns {Steps<void>}
   */
  *#failed(error) {
    switch (-error.errno) {
    case errno.EINTR:
      return;
    case errno.ESTALE:
      throw new Unavailable("cloned", "the VM was cloned or restored");
    case errno.ENODATA:
      throw new Unavailable("unconfigured", "no worker id is set");
    case errno.ERANGE:
      throw outOfRange();
    case EKEYEXPIRED:
      throw new Unavailable("expired", "the grant has expired");
    case errno.ETIME: {
      const resume = yield* readNumbers(this.folder, ["last_ms", "not_before_ms"]);
      throw clockBehind(Math.max(...resume) - realNow());
    }
    default:
      throw new ConfigError(`cannot read the device: ${error.message}`);
    }
  }

  /** The same as a fill() of one id, without the cost of the steps. */
  nextId() {
    for (;;) {
      try {
        fs.readSync(this.fd, this.#one, 0, 8, null);
        return this.#one[0];
      } catch (error) {
        runSync(this.#failed(error));
      }
    }
  }

  /**
   * @param {BigInt64Array} ids
   * @returns {Steps<void>}
   */
  *fill(ids) {
    this.#users++;
    try {
      for (let done = 0; done < ids.byteLength;) {
        try {
          const size = Math.min(ids.byteLength - done, 1 << 19);
          const result = yield file("read", this.fd, ids, done, size, null);
          done += result.bytesRead ?? result;
        } catch (error) {
          yield* this.#failed(error);
        }
      }
    } finally {
      this.close();
    }
  }

  close() {
    if (--this.#users) return;
    forgotten.unregister(this);
    fs.closeSync(this.fd);
    this.fd = -1;
  }
}

module.exports = { DEFAULT_PATH, Device };
