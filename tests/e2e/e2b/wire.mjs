// Requests as E2B's other clients make them, for the routes that the JavaScript one never uses.

export function headersOf(box, port = 49983) {
  return {
    "E2b-Sandbox-Id": box.sandboxId,
    "E2b-Sandbox-Port": String(port),
    "X-Access-Token": box.envdAccessToken,
  };
}

export function request(box, path, { headers, port, ...options } = {}) {
  return fetch(process.env.E2B_SANDBOX_URL + path, {
    ...options,
    headers: { ...headersOf(box, port), ...headers },
  });
}

export async function unary(box, method, message) {
  const response = await request(box, `/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: typeof message === "string" ? message : JSON.stringify(message),
  });
  return { status: response.status, ...(await response.json()) };
}

function frame(message) {
  const text = Buffer.from(JSON.stringify(message));
  const head = Buffer.alloc(5);
  head.writeUInt32BE(text.length, 1);
  return Buffer.concat([head, text]);
}

/** Yields each message of the reply, and then `{ last }` with what ended it. */
export async function* streamed(box, method, messages, headers = {}) {
  const response = await request(box, `/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/connect+json", ...headers },
    body: Buffer.concat(messages.map(frame)),
  });
  let held = Buffer.alloc(0);
  for await (const chunk of response.body) {
    held = Buffer.concat([held, chunk]);
    while (held.length >= 5 && held.length >= 5 + held.readUInt32BE(1)) {
      const end = 5 + held.readUInt32BE(1);
      const message = JSON.parse(held.subarray(5, end));
      yield held[0] ? { last: message } : message;
      held = held.subarray(end);
    }
  }
}

export async function all(messages) {
  const list = [];
  for await (const message of messages) list.push(message);
  return list;
}

export async function until(condition, what) {
  for (const began = Date.now(); !(await condition()); ) {
    const waited = Date.now() - began;
    if (waited > 120_000) throw new Error(`gave up waiting for ${what}`);
    // Each try takes time from the guest that is being waited for.
    await new Promise((resolve) => setTimeout(resolve, 50 + waited / 10));
  }
}
