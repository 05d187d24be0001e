// The server's replies; src/viewer/site.cpp has the routes. Episodes and features go by their positions.

/** A fault of the data comes as a problem document with a good status, since the request was not at fault. */
async function ask(address, options) {
  const response = await fetch(address, options).catch((error) => {
    throw options.signal?.aborted ? error : new Error("The viewer does not answer. Is `robospool view` still running?");
  });
  if (response.headers.get("Content-Type") === "application/problem+json") {
    throw new Error((await response.json()).detail);
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const get = (route, parameters, signal) => ask(`api/${route}?${new URLSearchParams(parameters)}`, { signal });

export const getJson = async (...request) => (await get(...request)).json();

export const getNumbers = async (...request) => new Float64Array(await (await get(...request)).arrayBuffer());

export async function postJson(route, value) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(value) };
  return (await ask(`api/${route}`, options)).json();
}

/** The pieces of a bundle, as src/viewer/bundle.h lays them out. */
export async function getPieces(...request) {
  const buffer = await (await get(...request)).arrayBuffer();
  const view = new DataView(buffer);
  const pieces = [];
  for (let offset = 0; offset < buffer.byteLength; offset += 5 + pieces.at(-1).bytes.length) {
    const kind = ["data", "start", "fault"][view.getUint8(offset)];
    pieces.push({ kind, bytes: new Uint8Array(buffer, offset + 5, view.getUint32(offset + 1)) });
  }
  return pieces;
}

export async function decodeStill({ kind, bytes }) {
  if (kind === "fault") throw new Error(new TextDecoder().decode(bytes));
  return createImageBitmap(new Blob([bytes]), { colorSpaceConversion: "none" });
}

/** A long sequence, fetched `size` items at a time by `load(first, count)`. It keeps the chunks used last. */
export class Chunks {
  #loaded = new Map();

  constructor({ length, size, kept, load }) {
    Object.assign(this, { length, size, kept, load });
  }

  has(index) {
    return this.#loaded.has(index - (index % this.size));
  }

  async item(index) {
    return (await this.#chunkOf(index))[index % this.size];
  }

  /** Starts on the chunk that holds `index`, if there is one. */
  prefetch(index) {
    if (index >= 0 && index < this.length) this.#chunkOf(index);
  }

  #chunkOf(index) {
    const first = index - (index % this.size);
    let chunk = this.#loaded.get(first);
    if (!this.#loaded.delete(first)) {
      chunk = this.load(first, this.size);
      chunk.catch(() => this.#loaded.delete(first));
    }
    this.#loaded.set(first, chunk);
    if (this.#loaded.size > this.kept) this.#loaded.delete(this.#loaded.keys().next().value);
    return chunk;
  }
}
