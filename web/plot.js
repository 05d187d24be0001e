import { Chart, drawEnvelope, drawLine, extentOnView, heightIn } from "./chart.js";
import { fault, fill, h } from "./dom.js";
import * as format from "./format.js";

/** They read on a light and on a dark ground. */
const COLOURS = [
  "#3b82f6",
  "#f07c1e",
  "#1fa968",
  "#e5489b",
  "#9468f0",
  "#cfa20a",
  "#12aabf",
  "#e5484d",
  "#7fae1b",
  "#8a93a6",
];

export const colourOf = (element) => COLOURS[element % COLOURS.length];

export const isConstant = (values) => values.every((value) => Object.is(value, values[0]));

export function showValue(output, value) {
  output.firstChild.data = format.number(value, Math.abs(value) < 1 ? 3 : 4);
  output.title = value;
}

/** A view for the Player: a feature with a line for each element, and each one's value at the cursor. */
export class Plot {
  #feature;
  #context;
  #chart;
  #levels = h(".levels");
  #entries;
  #series = null;
  #envelope = null;
  #step = 0;
  #only = null;

  constructor(feature, context) {
    this.#feature = feature;
    this.#context = context;
    this.#entries = feature.labels.map((label, i) =>
      h(
        "button",
        { title: "Show only this one", style: { "--colour": colourOf(i) }, onclick: () => this.#isolate(i) },
        h("span", { title: label }, label),
        h("output", " "),
      ),
    );
    this.#chart = new Chart(context, (...canvas) => this.#draw(...canvas));
    const caption = h("figcaption", h("b", { title: feature.name }, feature.name));
    const selector = feature.labels.length === 1 ? "figure.plot.single" : "figure.plot";
    this.element = h(selector, caption, h(".legend", this.#entries), this.#levels, this.#chart.element);

    const show = (series) => {
      this.#series = series;
      if (series.every(isConstant)) {
        this.element.classList.add("constant");
        caption.append(h("span.note", "constant"));
      }
      this.#chart.redraw();
      this.#showStep(this.#step);
    };
    context.series.of(feature).then(show, (error) => fill(this.element, caption, fault(error.message)));
  }

  prepare(step) {
    return () => this.#showStep(step);
  }

  async #isolate(element) {
    this.#only = this.#only === element ? null : element;
    this.#entries.forEach((entry, i) => entry.classList.toggle("muted", this.#only !== null && i !== this.#only));
    this.#chart.redraw();
    this.#envelope = await this.#context.series.envelopeOf(this.#feature);
    this.#chart.redraw();
  }

  #showStep(step) {
    this.#chart.showStep((this.#step = step));
    this.#series?.forEach((values, i) => showValue(this.#entries[i].lastChild, values[step]));
  }

  #draw(canvas, box) {
    if (!this.#series) return;
    const { axis } = this.#context;
    const elements = this.#only === null ? [...this.#series.keys()] : [this.#only];
    const envelope = this.#envelope?.[this.#only];
    const lines = elements.map((i) => this.#series[i]);
    const extent = extentOnView(lines, axis, envelope);
    if (envelope) drawEnvelope(canvas, box, envelope, axis, extent);
    for (const i of elements) drawLine(canvas, box, this.#series[i], axis, extent, colourOf(i));

    const [low, high] = extent;
    const gap = format.roundStep(high - low, box.height / devicePixelRatio / 20);
    const first = Math.ceil(low / gap);
    const levels =
      gap > 0 ? Array.from({ length: Math.floor(high / gap) - first + 1 }, (_, i) => (first + i) * gap) : [low];
    const label = (level) => {
      const y = heightIn(box, extent, level);
      Object.assign(canvas, { fillStyle: "#8493b333", globalCompositeOperation: "destination-over" });
      canvas.fillRect(0, Math.round(y), box.width, devicePixelRatio);
      return h("span", { style: { top: `${y / devicePixelRatio}px` } }, format.number(level, 6));
    };
    fill(this.#levels, levels.map(label));
  }
}
