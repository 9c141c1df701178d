// SPDX-License-Identifier: MIT

/** Makes every generator of this thread throw Unavailable, until the result is called. */
export function refuse(state?: string, retryAfterMs?: number): () => void;
