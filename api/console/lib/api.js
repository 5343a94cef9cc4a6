// The public API, as Connect JSON. The key goes only in a header, and only to this origin.
/** @import { Calls, Streams } from "../v1.js" */

const KEY = "paddock.key";
const FRAME_HEAD = 5;
const END_OF_STREAM = 2;
const RATE_LIMIT_TRIES = 5;

export class ApiError extends Error {
  /** @param {{code?: string, message?: string}} error */
  constructor({ code = "unknown", message = code }) {
    super(message);
    this.code = code;
  }
}

/** @param {unknown} error @param {string} code */
export const failedWith = (error, code) => error instanceof ApiError && error.code === code;

/** Kept for this tab alone. Emits "refused" when the API no longer takes the key. */
export const session = Object.assign(new EventTarget(), {
  isOpen: () => sessionStorage.getItem(KEY) !== null,
  open: (/** @type {string} */ key) => sessionStorage.setItem(KEY, key),
  close: () => sessionStorage.removeItem(KEY),
});

/** Ends early if the signal aborts. @param {number} ms @param {AbortSignal} [signal] */
export function sleep(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve(undefined);
    };
    const timer = setTimeout(end, ms);
    signal?.addEventListener("abort", end);
  });
}

/** @param {{code?: string, message?: string}} reply */
function failure(reply) {
  const error = new ApiError(reply);
  if (error.code === "unauthenticated") {
    session.dispatchEvent(new CustomEvent("refused", { detail: error.message }));
  }
  return error;
}

const unreachable = () => new ApiError({ code: "unavailable", message: "The API does not answer" });

/**
 * @param {string} method
 * @param {string} type
 * @param {BodyInit} body
 * @param {AbortSignal} [signal]
 */
async function post(method, type, body, signal) {
  const headers = { "content-type": type, authorization: `Bearer ${sessionStorage.getItem(KEY)}` };
  for (let tries = 1; ; tries++) {
    const response = await fetch(`/paddock.v1.${method}`, {
      method: "POST", headers, body, signal, redirect: "error", credentials: "omit",
    }).catch(() => Promise.reject(unreachable()));
    if (response.ok) return response;
    const error = failure(await response.json().catch(
      () => ({ code: "unavailable", message: `The API answered with status ${response.status}` })));
    // Nothing was done, so even a change may be sent again.
    const throttled = response.status === 429 && error.message.startsWith("rate limit:");
    if (!throttled || tries === RATE_LIMIT_TRIES) throw error;
    await sleep(1000, signal);
  }
}

/**
 * @template {keyof Calls} M
 * @param {M} method @param {Calls[M][0]} request @param {AbortSignal} [signal]
 * @returns {Promise<Calls[M][1]>}
 */
export async function call(method, request, signal) {
  return (await post(method, "application/json", JSON.stringify(request), signal)).json();
}

/**
 * Each page of a list.
 * @template {keyof Calls} M
 * @param {M} method @param {Calls[M][0]} request @param {AbortSignal} signal
 * @returns {AsyncGenerator<Calls[M][1]>}
 */
export async function* pages(method, request, signal) {
  let pageToken = "";
  do {
    const page = await call(method, { ...request, pageToken }, signal);
    yield page;
    pageToken = /** @type {{nextPageToken?: string}} */ (page).nextPageToken ?? "";
  } while (pageToken);
}

/**
 * @template {keyof Calls} M @template T
 * @param {M} method @param {Calls[M][0]} request
 * @param {(page: Calls[M][1]) => T[] | undefined} itemsOf @param {AbortSignal} signal
 */
export async function listAll(method, request, itemsOf, signal) {
  const all = [];
  for await (const page of pages(method, request, signal)) all.push(...itemsOf(page) ?? []);
  return all;
}

/**
 * @template {keyof Streams} M
 * @param {M} method @param {Streams[M][0]} request @param {AbortSignal} signal
 * @returns {AsyncGenerator<Streams[M][1]>}
 */
export async function* stream(method, request, signal) {
  const message = new TextEncoder().encode(JSON.stringify(request));
  const head = new DataView(new ArrayBuffer(FRAME_HEAD));
  head.setUint32(1, message.length);
  const response = await post(
    method, "application/connect+json", new Blob([head, message]), signal);
  const reader = response.body?.getReader();
  const decoder = new TextDecoder();
  let held = new Uint8Array();
  try {
    for (;;) {
      const part = (await reader?.read().catch(() => undefined))?.value;
      if (!part) throw unreachable();
      const joined = new Uint8Array(held.length + part.length);
      joined.set(held);
      joined.set(part, held.length);
      held = joined;
      while (held.length >= FRAME_HEAD) {
        const end = FRAME_HEAD + new DataView(held.buffer, held.byteOffset).getUint32(1);
        if (held.length < end) break;
        const reply = JSON.parse(decoder.decode(held.subarray(FRAME_HEAD, end)));
        if (held[0] === END_OF_STREAM) {
          if (reply.error) throw failure(reply.error);
          return;
        }
        held = held.subarray(end);
        yield reply;
      }
    }
  } finally {
    reader?.cancel().catch(() => undefined);
  }
}

export function fromBase64(text = "") {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** @param {Uint8Array} bytes */
export function toBase64(bytes) {
  let binary = "";
  for (let at = 0; at < bytes.length; at += 8192) {
    binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  }
  return btoa(binary);
}
