import { Chunks, getNumbers } from "./api.js";
import { fault, h } from "./dom.js";
import * as format from "./format.js";

const NUMBERS_IN_CHUNK = 1 << 15;
/** A last axis this short is channels, each with a map of its own. */
const MOST_CHANNELS = 6;

export function colourScale(colourMap, [low, high], unit = "") {
  const background = `linear-gradient(to right, ${colourMap.map((colour) => `rgb(${colour})`)})`;
  return h("span.scale", format.number(low, 3), h("i", { style: { background } }), `${format.number(high, 3)} ${unit}`);
}

function colourAt(colourMap, share) {
  const position = Math.min(Math.max(share, 0), 1) * (colourMap.length - 1);
  const below = Math.min(Math.floor(position), colourMap.length - 2);
  return colourMap[below].map((low, i) => low + (colourMap[below + 1][i] - low) * (position - below));
}

/** A vector is folded into rows, and leading axes are stacked. */
function layoutOf(shape, size) {
  const channels = shape.length > 2 && shape.at(-1) <= MOST_CHANNELS ? shape.at(-1) : 1;
  const hasChannels = shape.length > 2 && channels === shape.at(-1);
  const columns = shape.length === 1 ? 2 ** Math.ceil(Math.log2(8 * size) / 2) : shape.at(hasChannels ? -2 : -1);
  return { channels, columns, rows: Math.ceil(size / channels / columns) };
}

function subscripts(element, shape) {
  return shape.map((side, axis) => Math.floor(element / shape.slice(axis + 1).reduce((a, b) => a * b, 1)) % side);
}

/** A view for the Player: one step of a tensor, on one scale for the whole episode. */
export class HeatMap {
  #palette;
  #chunks;
  #canvases;
  #values = [];
  #fault = fault("");

  constructor(feature, { position, length, ranges }, { colourMap, signal }) {
    const size = feature.shape.reduce((a, b) => a * b, 1);
    const { channels, rows, columns } = layoutOf(feature.shape, size);
    this.range = ranges[feature.position] ?? [0, 0];
    this.#palette = Array.from({ length: 256 }, (_, level) => [...colourAt(colourMap, level / 255), 255]);
    const load = async (first, count) => {
      const values = await getNumbers(
        "numbers",
        { episode: position, feature: feature.position, first, count },
        signal,
      );
      return Array.from({ length: values.length / size }, (_, i) => values.subarray(i * size, (i + 1) * size));
    };
    this.#chunks = new Chunks({ length, size: Math.ceil(NUMBERS_IN_CHUNK / size), kept: 16, load });

    const readout = h("span.note.readout");
    this.#canvases = Array.from({ length: channels }, (_, channel) => {
      const onpointermove = ({ offsetX, offsetY, target }) => {
        const row = Math.floor((rows * offsetY) / target.clientHeight);
        const element = (row * columns + Math.floor((columns * offsetX) / target.clientWidth)) * channels + channel;
        const value = this.#values[element];
        readout.textContent =
          value === undefined ? "" : `[${subscripts(element, feature.shape)}] ${format.number(value)}`;
      };
      return h("canvas", {
        width: columns,
        height: rows,
        onpointermove,
        onpointerleave: () => (readout.textContent = ""),
      });
    });
    const isStacked = columns > rows;
    this.aspect = isStacked ? columns / rows / channels : (columns * channels) / rows;
    const scale = h("span.note", colourScale(colourMap, this.range));
    const caption = h(
      "figcaption",
      h("b", { title: feature.name }, feature.name),
      h("span.note", format.shape(feature.shape)),
      readout,
      scale,
    );
    const maps = h(isStacked ? ".maps.stacked" : ".maps", { style: { "--own-aspect": this.aspect } }, this.#canvases);
    this.element = h("figure.heat-map", caption, maps, this.#fault);
  }

  async prepare(step) {
    try {
      const values = await this.#chunks.item(step);
      this.#chunks.prefetch(step + this.#chunks.size);
      return () => this.#draw(values, "");
    } catch (error) {
      return () => this.#draw([], error.message);
    }
  }

  #draw(values, message) {
    this.#values = values;
    fault(message, this.#fault);
    const [low, high] = this.range;
    const scale = high > low ? 255 / (high - low) : 0;
    this.#canvases.forEach((canvas, channel) => {
      const image = new ImageData(canvas.width, canvas.height);
      for (let i = channel, offset = 0; i < values.length; i += this.#canvases.length, offset += 4) {
        const level = Math.min(Math.max(Math.round((values[i] - low) * scale), 0), 255);
        if (Number.isFinite(values[i])) image.data.set(this.#palette[level], offset);
      }
      canvas.getContext("2d").putImageData(image, 0, 0);
    });
  }
}
