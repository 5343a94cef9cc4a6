/** A sandbox's files. A relative path starts at its working folder. */
import { basename, posix } from "node:path";
import { Collector, inline, pieces, type Source, toText } from "./bytes.js";
import { FailedPreconditionError, ResourceExhaustedError, unlessMissing } from "./errors.js";
import { pages } from "./pages.js";
import { type CopyReport, inParts, Landing, nameOf, readTree } from "./trees.js";
import type * as v1 from "./v1.js";
import type { CallOptions, Init, Replies } from "./wire/schema.js";

export interface FileOptions extends CallOptions {
  /** Whose rights the call has, and who owns what it makes. Default: the sandbox's own user. */
  user?: string | undefined;
}

/** The fields of a request, beside the call's options. */
type Options<Request, Key extends keyof Request> = FileOptions & Init<Pick<Request, Key>>;
export type ReadOptions = Options<v1.DownloadFilesRequest, "offset" | "length">;
export type WriteOptions = Options<v1.WriteFileRequest, "append" | "mode">;

export interface DownloadOptions extends FileOptions {
  /** Past this many bytes in all, it fails. Default: no limit. */
  maxBytes?: number | undefined;
}

const LIST_MAX = 1_000_000;
// As a string too, it is within the longest that V8 makes.
const READ_MAX = 500 << 20;

async function* itemsOf(source: Source, head: Init<v1.TreeItem>) {
  yield { items: [{ ...head, type: "file" as const, more: true }] };
  for await (const data of pieces(source)) yield { items: [{ data, more: true }] };
  yield { items: [{ more: false }] };
}

async function* itemsIn(parts: Replies<v1.TreePart>): AsyncGenerator<v1.TreeItem, void> {
  for await (const { items } of parts) yield* items;
}

export class Files {
  readonly #api: v1.Api;
  readonly #sandbox: string;

  constructor(api: v1.Api, sandbox: string) {
    this.#api = api;
    this.#sandbox = sandbox;
  }

  /** Up to 500 MiB. */
  async read(path: string, options?: ReadOptions): Promise<Uint8Array> {
    const all = new Collector(READ_MAX);
    for await (const data of this.readStream(path, options)) {
      all.add(data);
      if (all.truncated) throw new ResourceExhaustedError(`${path} is over 500 MiB; stream it`);
    }
    return all.bytes;
  }

  async readText(path: string, options?: ReadOptions): Promise<string> {
    return toText(await this.read(path, options));
  }

  /** Of any size, with flat memory. */
  async *readStream(path: string, options?: ReadOptions): AsyncGenerator<Uint8Array, void> {
    await using parts = await this.#api.downloadFiles(...this.#call(path, options));
    for await (const { type, data } of itemsIn(parts)) {
      if (type === "folder") throw new FailedPreconditionError(`${path} is not a file`);
      yield data;
    }
  }

  /** Replaces a file in one step, and makes the folders that lead to it. */
  async write(path: string, source: Source, options: WriteOptions = {}): Promise<void> {
    const { mode, append, ...rest } = options;
    const [request, limits] = this.#call(path, rest);
    const all = inline(source);
    if (!all && !append) return void (await this.#send(request, limits, itemsOf(source, { mode })));
    // Even a stream that turns out to be empty makes the file.
    await this.#api.writeFile({ ...request, mode, append, data: all ?? new Uint8Array() }, limits);
    if (all) return;
    for await (const data of pieces(source)) {
      await this.#api.writeFile({ ...request, append, data }, limits);
    }
  }

  stat(path: string, options?: Options<v1.StatFileRequest, "follow">): Promise<v1.FileInfo> {
    return this.#api.statFile(...this.#call(path, options));
  }

  /** If the sandbox itself is gone, that is an error. */
  async exists(path: string, options?: FileOptions): Promise<boolean> {
    const found = await unlessMissing(this.stat(path, options)).catch((error) => {
      if (!(error instanceof FailedPreconditionError)) throw error;
    });
    if (found) return true;
    await this.stat("/", options);
    return false;
  }

  /** What a folder holds, by name. */
  async list(path = ".", options?: FileOptions): Promise<v1.FileInfo[]> {
    const [request, limits] = this.#call(path, options);
    const found: v1.FileInfo[] = [];
    const list = (pageToken: string) => this.#api.listFiles({ ...request, pageToken }, limits);
    // The sandbox may never stop giving pages, even empty ones.
    let cost = 0;
    for await (const { files, nextPageToken } of pages(list)) {
      for (const file of files) found.push(file);
      if (nextPageToken && (cost += Math.max(files.length, 100)) >= LIST_MAX) {
        throw new ResourceExhaustedError(`${path} holds too much; page through api.listFiles`);
      }
    }
    return found.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** With the folders that lead to it. It may exist already. */
  mkdir(path: string, options?: FileOptions): Promise<v1.FileInfo> {
    return this.#api.makeFolder(...this.#call(path, options));
  }

  move(
    path: string,
    destination: string,
    options?: Options<v1.MoveFileRequest, "replace">,
  ): Promise<v1.FileInfo> {
    return this.#api.moveFile(...this.#call(path, { ...options, destination }));
  }

  remove(path: string, options?: Options<v1.RemoveFileRequest, "recursive">): Promise<v1.FileInfo> {
    return this.#api.removeFile(...this.#call(path, options));
  }

  /** Resolves once the watch is live. */
  async watch(
    path = ".",
    options?: Options<v1.WatchFilesRequest, "recursive">,
  ): Promise<Replies<v1.FileEvent>> {
    const events = await this.#api.watchFiles(...this.#call(path, options));
    await events.next();
    return events;
  }

  /** Copies a file or a tree into the sandbox, by the rules of `paddock cp`. */
  async upload(local: string, path = ".", options: FileOptions = {}): Promise<CopyReport> {
    const [request, limits] = this.#call(path, { ...options, name: nameOf(basename(local)) });
    const report = { path, files: 0, bytes: 0, skipped: 0 };
    report.path = await this.#send(request, limits, inParts(readTree(local, report)));
    return report;
  }

  /** The other way. A file appears whole or not at all, and is never written through a link. */
  async download(path: string, local = ".", options: DownloadOptions = {}): Promise<CopyReport> {
    const { maxBytes = Infinity, ...rest } = options;
    await using parts = await this.#api.downloadFiles(...this.#call(path, rest));
    return await new Landing(itemsIn(parts), maxBytes).write(local, nameOf(posix.basename(path)));
  }

  #call<Given extends FileOptions>(path: string, options: Given | undefined) {
    const { signal, deadlineMs, ...rest } = options ?? ({} as Given);
    return [
      { ...rest, sandbox: this.#sandbox, path },
      { signal, deadlineMs },
    ] as const;
  }

  async #send(
    first: Init<v1.UploadFilesRequest>,
    limits: CallOptions,
    rest: AsyncIterable<Init<v1.UploadFilesRequest>>,
  ): Promise<string> {
    const call = await this.#api.uploadFiles(first, limits);
    call.pipe(rest);
    let top = "";
    for await (const { path } of call) top ||= path;
    return top;
  }
}
