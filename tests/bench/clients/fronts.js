// The front ends whose clients are Node's. Each line of stdin is a step, as in raw.py. The answer
// is its seconds, those of CPU, its result's length, and the pid of any program that helps.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";

const { env } = process;

async function gather(pieces, partOf) {
  const parts = [];
  for await (const piece of await pieces) parts.push(partOf(piece));
  return parts;
}

async function typescript() {
  const { Client, pages } = await import("paddock");
  const client = new Client();
  const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  const call = (method, fields) =>
    client.api[method[0].toLowerCase() + method.slice(1)](
      Object.fromEntries(Object.entries(fields).map(([name, value]) => [camel(name), value])),
    );
  const bytesOf = async (pieces) => Buffer.concat(await gather(pieces, ({ data }) => data));
  let sandbox;
  return {
    create: async () => (sandbox = await client.create()),
    use: async (id) => (sandbox = await client.get(id)),
    destroy: () => sandbox.destroy(),
    once: async (line) => (await client.run(line)).stdout,
    run: async (line) => (await sandbox.run(line)).stdout,
    stream: async (line) => (await sandbox.run(line)).stdoutBytes,
    feed: async (line, stdin) => (await sandbox.run(line, { stdin })).stdout,
    terminal: async (line) =>
      (await sandbox.run(line, { terminal: { rows: 24, columns: 80 } })).stdoutBytes,
    detach: async (line) => (await sandbox.start(line)).wait(),
    logs: (id) => bytesOf(client.process(id).logs()),
    code: async (code) => (await sandbox.runCode(code)).stdout,
    write: (path, text) => sandbox.files.write(path, text),
    read: (path) => sandbox.files.read(path),
    list: (path) => sandbox.files.list(path),
    upload: (local, path) => sandbox.files.upload(local, path),
    download: (path, local) => sandbox.files.download(path, local),
    sync: async (workspace) => (await client.get(sandbox.id, { workspace })).sync(),
    restore: (snapshot, name) => client.create({ snapshot, name }),
    mount: (volume, name) =>
      client.create({ volumes: [{ name: volume, path: "/mnt/data" }], name }),
    fork: (count, labels) => sandbox.fork(count, { labels }),
    allow: (allow) => sandbox.setNetwork({ allow }),
    async connect(port, line) {
      const link = await client.api.connectPort({ sandbox: sandbox.id, port });
      link.pipe([{ data: Buffer.from(line), end: true }]);
      return bytesOf(link);
    },
    async adopt(archive, name) {
      const [upload, data] = await Promise.all([
        client.api.uploadTemplate({ start: { name } }),
        readFile(archive),
      ]);
      for (let at = 0; at < data.length; at += 1 << 20) {
        await upload.send({ data: data.subarray(at, at + (1 << 20)) });
      }
      upload.end();
      return gather(upload, (event) => event);
    },
    call,
    async listing(method, fields, _, items) {
      const all = pages((pageToken) => call(method, { ...fields, pageToken }));
      return (await gather(all, (page) => page[items])).flat();
    },
  };
}

async function e2b() {
  // Without these, the package would call its maker's cloud.
  assert.ok(env.E2B_API_URL && env.E2B_SANDBOX_URL && env.E2B_DOMAIN);
  const { Sandbox } = await import("e2b");
  let sandbox;
  return {
    create: async () => (sandbox = await Sandbox.create({ timeoutMs: 3600_000 })),
    destroy: () => sandbox.kill(),
    run: async (line) => (await sandbox.commands.run(line)).stdout,
    write: (path, text) => sandbox.files.write(path, text),
    read: (path) => sandbox.files.read(path),
  };
}

async function mcp(newTransport) {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  let client, transport;
  async function call(name, input) {
    const reply = await client.callTool({ name, arguments: input });
    assert.ok(!reply.isError, reply.content[0].text);
  }
  return {
    // It gives a model only the start and the end of a long output.
    cuts: true,
    helper: () => transport.pid,
    create() {
      client = new Client({ name: "bench", version: "1" });
      return client.connect((transport = newTransport()));
    },
    async destroy() {
      await transport.terminateSession?.();
      await client.close();
    },
    run: (command) => call("run_command", { command }),
    write: (path, content) => call("write_file", { path, content }),
    read: (path) => call("read_file", { path }),
  };
}

async function mcpStdio() {
  const sdk = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const server = { command: env.PADDOCK, args: ["mcp"], env, stderr: "ignore" };
  return mcp(() => new sdk.StdioClientTransport(server));
}

async function mcpHttp() {
  const sdk = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const url = new URL("/mcp", env.PADDOCK_URL);
  const requestInit = { headers: { authorization: `Bearer ${env.PADDOCK_TOKEN}` } };
  return mcp(() => new sdk.StreamableHTTPClientTransport(url, { requestInit }));
}

const makers = { typescript, e2b, "mcp-stdio": mcpStdio, "mcp-http": mcpHttp };
const front = await makers[process.argv[2]]();
let live = false;
for await (const line of createInterface({ input: process.stdin })) {
  const [step, ...rest] = JSON.parse(line);
  const [before, started] = [process.cpuUsage(), performance.now()];
  const got = await front[step](...rest);
  if (step === "create") await front.run("true");
  const [wall, { user, system }] = [performance.now() - started, process.cpuUsage(before)];
  live = step === "create" || (live && !["destroy", "use"].includes(step));
  const length = front.cuts ? "cut" : got?.length;
  console.log(JSON.stringify([wall / 1e3, (user + system) / 1e6, length, front.helper?.()]));
}
if (live) await front.destroy();
