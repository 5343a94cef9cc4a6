// What the client does when its connections fail. A relay on loopback stands before the cluster.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import { test } from "node:test";
import * as paddock from "paddock";

const direct = new paddock.Client();
const token = process.env.PADDOCK_TOKEN;

async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  t.after(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A client whose next `lose` replies are lost, after the cluster has acted. */
async function relayed(t) {
  const relay = { lose: 0, connections: 0 };
  const server = net.createServer((near) => {
    const far = net.connect(new URL(direct.url).port, "127.0.0.1");
    relay.connections++;
    near
      .on("error", () => {})
      .on("close", () => far.destroy())
      .pipe(far);
    far.on("data", () => relay.onReply?.());
    far.on("data", (data) => (relay.lose > 0 && relay.lose-- ? near.destroy() : near.write(data)));
  });
  relay.client = new paddock.Client({ url: await listen(t, server), token });
  t.after(() => relay.client.close());
  return relay;
}

test("a lost reply is asked for again only where that does no harm", async (t) => {
  const relay = await relayed(t);
  relay.lose = 1;
  const box = await relay.client.create({ labels: { lost: "reply" } });
  relay.lose = 1;
  assert.equal((await relay.client.list({ labels: { lost: "reply" } })).length, 1);
  relay.lose = 1;
  await assert.rejects(box.files.write("log", "x", { append: true }), paddock.UnavailableError);
  assert.equal(await box.files.readText("log"), "x");
  relay.lose = 1;
  await assert.rejects(box.run("true"), paddock.UnavailableError);

  await box.info();
  const before = relay.connections;
  await box.run("true");
  await box.files.read("log");
  await assert.rejects(box.files.read("none"), paddock.NotFoundError);
  await box.files.write("log", "y");
  assert.equal(relay.connections, before);

  const waiting = assert.rejects(box.run("sleep 300"), paddock.CancelledError);
  await direct.list();
  relay.client.close();
  await waiting;
  relay.lose = 1;
  await box.destroy();
  assert.equal(relay.lose, 0);
});

test("a create that is given up leaves no sandbox", async (t) => {
  const relay = await relayed(t);
  const labels = { given: "up" };
  const events = await direct.events({ labels });
  const stop = new AbortController();
  for (const [giveUp, options] of [
    [() => stop.abort(), { signal: stop.signal, wait: 600 }],
    [() => relay.client.close(), {}],
  ]) {
    relay.onReply = () => {
      relay.onReply = undefined;
      giveUp();
    };
    await assert.rejects(relay.client.create({ labels, ...options }), { code: "canceled" });
    while ((await events.next()).value.type !== "destroyed");
  }
  events.close();
  await assert.rejects(direct.create({ labels, policy: "" }), /policy is empty/);
  assert.deepEqual(await direct.list({ labels }), []);
});

test("a rate limit is waited out, unless retries are off", async () => {
  const calls = (retries) => {
    const { api } = new paddock.Client({ token: process.env.SLOW_TOKEN, retries });
    const watch = async () => (await api.watchEvents()).close();
    return Promise.all([...Array(6)].flatMap(() => [api.listSandboxes(), watch()]));
  };
  assert.equal((await calls(1)).length, 12);
  await assert.rejects(Promise.all([calls(0), calls(0), calls(0)]), paddock.RateLimitError);
});

test("any call is tried again while nobody listens", async (t) => {
  const server = http.createServer((request, response) => {
    response.writeHead(200, { "content-type": "application/proto" }).end("\n\x02id");
  });
  const url = await listen(t, server);
  await once(server.close(), "close");
  const destroy = (retries) => new paddock.Client({ url, token, retries }).api.destroySandbox();
  await assert.rejects(destroy(0), { code: "unavailable", message: /cannot reach/ });
  const patient = destroy(100);
  await assert.rejects(destroy(1), paddock.UnavailableError);
  server.listen(new URL(url).port, "127.0.0.1").unref();
  assert.deepEqual(await patient, { id: "id" });
});

test("what is not Paddock's answer is never taken for one", async (t) => {
  let answer;
  const server = http.createServer((request, response) => {
    const [status, type, body] = answer;
    response.writeHead(status, { "content-type": type }).end(Buffer.from(body, "latin1"));
  });
  const client = new paddock.Client({ url: await listen(t, server), token, retries: 0 });
  const read = async () => (await client.api.readLogs()).next();
  for (const [given, code] of [
    [[200, "text/html", "<p>Log in"], "unknown"],
    [[502, "text/html", "Bad gateway"], "unavailable"],
    [[200, "application/connect+proto", "\0\0\0\0\x09cut"], "unavailable"],
    [[200, "application/connect+proto", "\0\xff\xff\xff\xff"], "internal"],
    [[200, "application/connect+proto", "\0\0\0\0\x01\x0a"], "internal"],
    [[200, "application/connect+proto", "\x02\0\0\0\x01{"], "internal"],
  ]) {
    answer = given;
    await assert.rejects(read(), { code }, given[2]);
  }
});

test("what a guest sends stays in its place", async () => {
  const itemOf = ([type, path, data = "evil", more]) => ({
    type: type === "piece" ? "unspecified" : type,
    path: Buffer.from(path),
    data: Buffer.from(data),
    more: Boolean(more),
    mode: 0o6777,
    modifiedNanos: 0n,
  });
  const landed = (folder, name) => {
    const path = `${folder}/${name}`;
    const found = fs.lstatSync(path);
    assert.ok(!(found.mode & 0o7000) && !name.includes(".paddock"), path);
    if (found.isSymbolicLink()) return [`${name}>${fs.readlinkSync(path)}`];
    if (found.isFile()) return [`${name}=${fs.readFileSync(path)}`];
    return [`${name}/`, ...fs.readdirSync(path).flatMap((it) => landed(folder, `${name}/${it}`))];
  };
  const client = new paddock.Client();
  client.api.getSandbox = async () => ({ id: "id", name: "" });
  client.api.listFiles = async () => ({ files: [], nextPageToken: "more" });
  const { files } = await client.get("id");
  for (const { is, link, items, lands } of JSON.parse(fs.readFileSync(process.env.DOWNLOADS))) {
    const into = `${is}/in`;
    fs.mkdirSync(into, { recursive: true });
    fs.writeFileSync(`${is}/marker`, "kept");
    if (link) fs.symlinkSync(link, `${into}/top`);
    client.api.downloadFiles = async () =>
      Object.assign([{ items: items.map(itemOf) }], { [Symbol.asyncDispose]() {} });
    const download = files.download("top", into);
    await (lands ? download : assert.rejects(download, paddock.PaddockError, is));
    assert.deepEqual(fs.readdirSync(is), ["in", "marker"], is);
    assert.equal(fs.readFileSync(`${is}/marker`, "utf8"), "kept", is);
    const all = fs.readdirSync(into).flatMap((name) => landed(into, name));
    if (lands) assert.deepEqual(all.sort(), lands, is);
  }
  await assert.rejects(files.list(), /holds too much/);
});

test("the cluster is found as the command finds it, and the key goes nowhere else", async (t) => {
  const { TLS_URL: url, TLS_CA: ca } = process.env;
  const tenantOf = async (options) => (await new paddock.Client(options).api.whoAmI()).tenant;
  const own = await tenantOf();
  assert.equal(await tenantOf({ url, ca }), own);
  assert.equal(await tenantOf({ cluster: "saved" }), own);
  assert.equal(await tenantOf({ cluster: "local" }), "default");
  await assert.rejects(tenantOf({ url, retries: 0 }), { code: "unavailable", message: /certif/ });
  for (const [options, message] of [
    [{ url: "http://127.example.test" }, /unencrypted/],
    [{ url: "localhost:7070" }, /not a URL/],
    [{ url, cluster: "saved" }, /give one/],
    [{ cluster: "saved", token }, /without a URL/],
    [{ cluster: "other" }, /no cluster is saved/],
    [{ token: "a\nb" }, /no key has/],
    [{ token: "" }, /empty/],
    [{ apiKey: "x" }, /apiKey is unknown/],
  ]) {
    assert.throws(() => new paddock.Client(options), { message });
  }

  const before = { ...process.env };
  t.after(() => Object.assign(process.env, before));
  Object.assign(process.env, { PADDOCK_URL: "", PADDOCK_TOKEN: "", PADDOCK_HOME: "" });
  assert.equal(new paddock.Client().url, url);
  process.env.PADDOCK_HOME = "no-such-home";
  assert.equal(await paddock.isEnabled(), false);
  const provider = new paddock.SandboxProvider();
  assert.equal(await provider.isAvailable(), false);
  assert.match(provider.unavailableReason, /no cluster is running in .*no-such-home/);
});
