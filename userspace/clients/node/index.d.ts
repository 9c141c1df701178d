// SPDX-License-Identifier: MIT

/** The source gives no id now. Fail the work that needed one, and never make one up. */
export class Unavailable extends Error {
  constructor(state: string, detail: string, retryAfterMs?: number);
  /** Names the cause, such as "clock_behind". */
  readonly state: string;
  readonly detail: string;
  /** How long to wait before trying again, if that is known. */
  readonly retryAfterMs: number | undefined;
}

/** A variable, option, file or permission is wrong, so trying again will not help. */
export class ConfigError extends Error {}

export interface Options {
  /** Read ahead, so that an id's timestamp may be this old. Stands in for SNOWFLAKE_MAX_AGE_MS. */
  maxAgeMs?: number;
  /** Stands in for SNOWFLAKE_DEVICE. */
  device?: string;
  /** Stands in for SNOWFLAKE_LAYOUT. */
  layout?: string;
  /** Stands in for SNOWFLAKE_TOKEN_FILE. */
  tokenFile?: string;
  /** Bounds each request and each wait; 5000 by default. Stands in for SNOWFLAKE_TIMEOUT_MS. */
  timeoutMs?: number;
}

export interface Decoded {
  id: bigint;
  unixMs: number;
  time: Date;
  /** All but the time, by name: dc, worker, sequence and node in the default layout. */
  fields: Record<string, bigint>;
}

/** A source of ids, which the first call opens. The functions below share one of their own. */
export class Generator {
  constructor(options?: Options);
  nextId: typeof nextId;
  nextIdAsync: typeof nextIdAsync;
  take: typeof take;
  takeAsync: typeof takeAsync;
  decode: typeof decode;
  bounds: typeof bounds;
  /** Lets go of the source, and of ids read ahead. The next call opens it again. */
  close(): void;
}

/** Returns one id, or throws Unavailable. It blocks while the source makes it wait. */
export function nextId(): bigint;
/** Like nextId(), but never blocks the event loop. */
export function nextIdAsync(): Promise<bigint>;
/** Returns ids in increasing order, or throws Unavailable. */
export function take(count: number): bigint[];
/** Like take(), but never blocks the event loop. */
export function takeAsync(count: number): Promise<bigint[]>;
/** Returns the time and fields of an id. It takes no number, which has lost the last digits. */
export function decode(id: bigint | string): Decoded;
/** Returns the lowest id of `from` and the highest of `to`, each a Date or Unix milliseconds. */
export function bounds(from: Date | number, to: Date | number): [bigint, bigint];
