/** Local files as the items of an upload, and the items of a download as local files. */
import { randomUUID } from "node:crypto";
import * as blocking from "node:fs";
import * as fs from "node:fs/promises";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { InvalidArgumentError, PaddockError, printable, ResourceExhaustedError } from "./errors.js";
import type * as v1 from "./v1.js";
import type { Init } from "./wire/schema.js";

export interface CopyReport {
  /** Where the copy is. */
  path: string;
  files: number;
  bytes: number;
  /** Devices, pipes and sockets; and on the way out, each `.git`. */
  skipped: number;
}

type Item = Init<v1.TreeItem>;

const PIECE = 1 << 20;
const SMALL = 64 << 10;
const TURN_MS = 5;
const ENTRIES_MAX = 1_000_000;
// Every spelling that some file system takes for `.git`, once it is in capitals.
const GIT = /(^|[/\\])(\.GIT|GIT~1)[. ]*($|[/\\:])/;
const NO_NAME = process.platform === "win32" ? /^[. ]*$|[\\:]/ : /^\.{0,2}$/;

// A name need not be UTF-8, so paths are held as strings with a character for each byte.
const rawOf = (bytes: Uint8Array | string) => Buffer.from(bytes).toString("latin1");
const bytesOf = (raw: string) => Buffer.from(raw, "latin1");

let turnEnds = 0;

/**
 * Small files are handled by blocking calls, since a trip to Node's threads costs ten times as much
 * as the call. Awaiting this before each lets the rest of the program run.
 */
async function takeTurn(): Promise<void> {
  if (performance.now() < turnEnds) return;
  await setImmediate();
  turnEnds = performance.now() + TURN_MS;
}

/** What a source is called in a folder. Empty if what it holds is meant, as by `DIR/.`. */
export function nameOf(base: string): string {
  return base === "." || base === ".." ? "" : base;
}

/** Follows `source` if it is a link, and no link below it. */
export async function* readTree(source: string, report: CopyReport): AsyncGenerator<Item> {
  const pending = [""];
  for (let below; (below = pending.pop()) !== undefined;) {
    const local = bytesOf(rawOf(source) + below);
    await takeTurn();
    const found = (below ? blocking.lstatSync : blocking.statSync)(local, { bigint: true });
    const head = { path: bytesOf(below.slice(1)), mode: Number(found.mode) & 0o777 };
    if (found.isDirectory()) {
      yield { ...head, type: "folder" };
      for (const name of await fs.readdir(local, "latin1")) pending.push(`${below}/${name}`);
    } else if (found.isSymbolicLink()) {
      report.files++;
      yield { path: head.path, type: "link", data: await fs.readlink(local, "buffer") };
    } else if (found.isFile()) {
      report.files++;
      const file = { ...head, type: "file", modifiedNanos: found.mtimeNs } as const;
      // One that claims to be empty, as in /proc, may be of any size.
      if (found.size && found.size <= SMALL) {
        const data = blocking.readFileSync(local);
        report.bytes += data.length;
        yield { ...file, data };
        continue;
      }
      yield { ...file, more: true };
      const highWaterMark = found.size < PIECE ? undefined : PIECE;
      for await (const data of blocking.createReadStream(local, { highWaterMark })) {
        report.bytes += data.length;
        yield { data, more: true };
      }
      yield { more: false };
    } else if (below) {
      report.skipped++;
    } else {
      throw new InvalidArgumentError(`${source} is a device or a pipe; write a stream of it`);
    }
  }
}

/** Small files share a message. */
export async function* inParts(all: AsyncIterable<Item>): AsyncGenerator<{ items: Item[] }> {
  let items: Item[] = [];
  let size = 0;
  for await (const item of all) {
    items.push(item);
    size += (item.path?.length ?? 0) + (item.data?.length ?? 0) + 64;
    if (size < PIECE) continue;
    yield { items };
    items = [];
    size = 0;
  }
  if (items.length) yield { items };
}

function inGit(raw: string): boolean {
  const text = bytesOf(raw).toString();
  return GIT.test(text.replace(/[\p{Cf}\p{Mn}\p{Me}]/gu, "").toUpperCase());
}

/** Writes a download, whose every item is hostile. */
export class Landing {
  readonly #items: AsyncGenerator<v1.TreeItem, void>;
  readonly #maxBytes: number;
  readonly #report: CopyReport = { path: "", files: 0, bytes: 0, skipped: 0 };

  constructor(items: AsyncGenerator<v1.TreeItem, void>, maxBytes: number) {
    this.#items = items;
    this.#maxBytes = maxBytes;
  }

  async write(local: string, name: string): Promise<CopyReport> {
    const isFolder = (await fs.stat(local).catch(() => {}))?.isDirectory();
    const within = name && (local.endsWith("/") || isFolder);
    const top = (this.#report.path = within ? join(local, name) : local);
    const { value: head } = await this.#items.next();
    const isFile = head?.type === "file" && name;
    if (!head || head.path.length || !(isFile || head.type === "folder")) {
      throw new PaddockError("the sandbox sent neither a file nor a folder");
    }
    const old = await fs.lstat(top).catch(() => {});
    // An earlier download may have left a link there.
    if (old && (isFile ? !old.isFile() : within && !old.isDirectory())) {
      throw new InvalidArgumentError(`${top} is not a ${head.type}; name another destination`);
    }
    try {
      await fs.mkdir(isFile ? dirname(top) : top, { recursive: true });
      if (isFile) await this.#put(rawOf(top), head);
      else await this.#fill(rawOf(await fs.realpath(top, "buffer")));
    } catch (error) {
      if (error instanceof PaddockError) throw error;
      // The message holds a name that the sandbox chose.
      throw new PaddockError(`cannot copy: ${printable((error as Error).message)}`);
    }
    // The call's status follows, and frees its connection.
    await this.#items.next();
    return this.#report;
  }

  async #fill(top: string): Promise<void> {
    // Each is known to be no link, and stays so, because a rename cannot replace a folder.
    const folders = new Set([""]);
    let count = 0;
    for await (const item of this.#items) {
      if (++count > ENTRIES_MAX) {
        throw new ResourceExhaustedError(`the folder has over ${ENTRIES_MAX} entries; copy parts`);
      }
      const path = `/${rawOf(item.path)}`;
      const parent = path.slice(0, path.lastIndexOf("/"));
      if (item.type === "other" || inGit(path)) {
        if (!inGit(parent)) this.#report.skipped++;
        for (const data = this.#data(item); !(await data.next()).done;);
        continue;
      }
      const known = ["file", "link", "folder"].includes(item.type) && folders.has(parent);
      if (!known || NO_NAME.test(path.slice(parent.length + 1))) {
        const shown = printable(path.slice(1, 200));
        throw new PaddockError(`the sandbox sent ${shown} out of its place`);
      }
      if (item.type !== "folder") {
        await this.#put(top + path, item);
        continue;
      }
      const target = bytesOf(top + path);
      await fs.mkdir(target, ((item.mode ?? 0o755) & 0o777) | 0o700).catch((error) => {
        if (error.code !== "EEXIST") throw error;
      });
      if (!(await fs.lstat(target)).isDirectory()) {
        throw new PaddockError(`${printable(`${target}`)} is in a folder's way; remove it`);
      }
      folders.add(path);
    }
  }

  #counted({ data }: v1.TreeItem): Uint8Array {
    if ((this.#report.bytes += data.length) > this.#maxBytes) {
      throw new ResourceExhaustedError(`the download is over its ${this.#maxBytes} bytes`);
    }
    return data;
  }

  async *#data(head: v1.TreeItem): AsyncGenerator<Uint8Array> {
    for (let item = head; ; ) {
      yield this.#counted(item);
      if (!item.more) return;
      const next = await this.#items.next();
      if (next.done || next.value.type !== "unspecified" || next.value.path.length) {
        throw new PaddockError("the sandbox sent only part of a file");
      }
      item = next.value;
    }
  }

  /** It appears whole, and replaces a link that is there. */
  async #put(target: string, item: v1.TreeItem): Promise<void> {
    const draft = bytesOf(`${dirname(target)}/.paddock-${randomUUID()}`);
    await takeTurn();
    try {
      if (item.type === "link") {
        blocking.symlinkSync(Buffer.from(item.data), draft);
      } else {
        const options = { flag: "wx", mode: (item.mode ?? 0o644) & 0o777 };
        if (item.more) await fs.writeFile(draft, this.#data(item), options);
        else blocking.writeFileSync(draft, this.#counted(item), options);
        blocking.utimesSync(draft, new Date(), new Date(Number(item.modifiedNanos / 1_000_000n)));
      }
      if (item.more) await fs.rename(draft, bytesOf(target));
      else blocking.renameSync(draft, bytesOf(target));
    } catch (error) {
      await fs.unlink(draft).catch(() => {});
      throw error;
    }
    this.#report.files++;
  }
}
