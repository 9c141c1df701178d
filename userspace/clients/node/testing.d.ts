// SPDX-License-Identifier: MIT

/** Makes every generator of this thread throw Unavailable, until the result is called. */
export function refuse(state?: string, retryAfterMs?: number): () => void;

/**
 * Until the result is called, every generator of this thread makes ids itself, at the time that
 * Date.now() gives. They need no source, and never wait, refuse or repeat.
 */
export function fake(): () => void;
