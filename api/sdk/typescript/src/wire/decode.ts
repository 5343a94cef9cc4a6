/** Protobuf to plain objects, in which each field but a message or a oneof's has a value. */
import { InternalError } from "../errors.js";
import { schema } from "../v1.js";

type Message = Record<string, unknown>;
type Field = { name: string; type: string; label: string | undefined; wire: number; zero: unknown };
type Layout = Map<number, Field>;

const VARINT = 0;
const FIXED64 = 1;
const BYTES = 2;
const FIXED32 = 5;
const NO_BYTES = Buffer.alloc(0);
const WELL_KNOWN: typeof schema.messages = {
  timestamp: { seconds: [1, "int64"], nanos: [2, "int32"] },
  map: { key: [1, "string"], value: [2, "string"] },
};
const ZEROS: Record<string, unknown> = {
  string: "",
  bytes: NO_BYTES,
  bool: false,
  double: 0,
  int32: 0,
  uint32: 0,
  uint64: 0,
  int64: 0n,
  fixed64: 0n,
};

function malformed(): never {
  throw new InternalError("the server's reply is malformed");
}

class Reader {
  #at = 0;

  constructor(readonly bytes: Buffer) {}

  get done(): boolean {
    return this.#at === this.bytes.length;
  }

  varint(): bigint {
    let value = 0n;
    for (let shift = 0n; shift < 70n; shift += 7n) {
      const byte = this.bytes[this.#at++] ?? malformed();
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return value;
    }
    return malformed();
  }

  /** For what is seldom over 2^53, since a bigint costs many times as much. */
  number(): number {
    let value = 0;
    for (let scale = 1; scale < 2 ** 70; scale *= 128) {
      const byte = this.bytes[this.#at++] ?? malformed();
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    return malformed();
  }

  /** Passes so many bytes, and gives where they start. */
  #pass(size: number): number {
    if (size > this.bytes.length - this.#at) malformed();
    return (this.#at += size) - size;
  }

  take(size = this.number()): Buffer {
    return this.bytes.subarray(this.#pass(size), this.#at);
  }

  text(): string {
    return this.bytes.toString("utf8", this.#pass(this.number()), this.#at);
  }

  skip(wire: number): void {
    if (wire === VARINT) this.varint();
    else if (wire === BYTES) this.take();
    else if (wire === FIXED64) this.take(8);
    else if (wire === FIXED32) this.take(4);
    else malformed();
  }
}

const layouts = new Map<string, Layout>();

function layoutOf(type: string): Layout {
  let layout = layouts.get(type);
  if (!layout) {
    const fields = Object.entries(WELL_KNOWN[type] ?? schema.messages[type] ?? {});
    layout = new Map();
    for (const [name, [at, type, label]] of fields) {
      const zero = label ? undefined : (ZEROS[type] ?? schema.enums[type]?.[0]);
      layout.set(at, { name, type, label, wire: wireOf(type), zero });
    }
    layouts.set(type, layout);
  }
  return layout;
}

function wireOf(type: string): number {
  if (type === "double" || type === "fixed64") return FIXED64;
  if (type === "string" || type === "bytes") return BYTES;
  return type in ZEROS || type in schema.enums ? VARINT : BYTES;
}

function readValue(from: Reader, type: string): unknown {
  switch (type) {
    case "string":
      return from.text();
    case "bytes":
      return from.take();
    case "bool":
      return from.number() !== 0;
    case "double":
      return from.take(8).readDoubleLE();
    case "fixed64":
      return from.take(8).readBigUInt64LE();
    case "int32":
      return Number(BigInt.asIntN(32, from.varint()));
    case "int64":
      return BigInt.asIntN(64, from.varint());
    case "uint32":
      return from.number();
    case "uint64":
      return Number(from.varint());
    case "timestamp": {
      const { seconds, nanos } = decode<{ seconds: bigint; nanos: number }>(type, from.take());
      return new Date(Number(seconds) * 1000 + Math.floor(nanos / 1e6));
    }
  }
  const words = schema.enums[type];
  if (!words) return decode(type, from.take());
  // A newer server may know more words.
  const number = from.number();
  return words[number] ?? String(number);
}

function emptyMessage(layout: Layout): Message {
  const message: Message = {};
  for (const { name, type, label, zero } of layout.values()) {
    if (label === "repeated") message[name] = [];
    else if (type === "map") message[name] = {};
    else if (zero !== undefined) message[name] = zero;
  }
  return message;
}

export function decode<T>(type: string, bytes: Buffer): T {
  const layout = layoutOf(type);
  const message = emptyMessage(layout);
  for (const from = new Reader(bytes); !from.done;) {
    const tag = from.number();
    const wire = tag % 8;
    const field = layout.get(Math.floor(tag / 8));
    if (!field) {
      from.skip(wire);
    } else if (wire !== field.wire) {
      if (wire !== BYTES || field.label !== "repeated") malformed();
      const items = message[field.name] as unknown[];
      for (const packed = new Reader(from.take()); !packed.done;) {
        items.push(readValue(packed, field.type));
      }
    } else if (field.type === "map") {
      const { key, value } = decode<{ key: string; value: string }>("map", from.take());
      // Assigning would lose the key "__proto__".
      const plain = { value, enumerable: true, writable: true, configurable: true };
      Object.defineProperty(message[field.name], key, plain);
    } else if (field.label === "repeated") {
      (message[field.name] as unknown[]).push(readValue(from, field.type));
    } else {
      message[field.name] = readValue(from, field.type);
    }
  }
  return message as T;
}
