// What every plot on an episode's page shares: one stretch of time, the cursor, and how a line is drawn.

import { h, onResize, percent } from "./dom.js";

const FEWEST_STEPS = 8;

/** The steps on view, `from` and `to` included. It fires "change". */
export class TimeAxis extends EventTarget {
  from = 0;

  constructor(length) {
    super();
    this.to = this.last = Math.max(length - 1, 1);
  }

  get isWhole() {
    return this.to - this.from >= this.last;
  }

  share(step) {
    return (step - this.from) / (this.to - this.from);
  }

  stepAt(share) {
    return this.from + share * (this.to - this.from);
  }

  /** A `factor` over 1 shows less. The step `around` stays where it is. */
  zoom(factor, around) {
    const span = Math.min(Math.max((this.to - this.from) / factor, FEWEST_STEPS), this.last);
    this.#show(around - span * Math.min(Math.max(this.share(around), 0), 1), span);
  }

  pan(steps) {
    this.#show(this.from + steps, this.to - this.from);
  }

  /** Turns the page if the step is off it. */
  reveal(step) {
    if (step > this.to || step < this.from) this.pan(step - this.stepAt(step > this.to ? 0.1 : 0.9));
  }

  #show(from, span) {
    this.from = Math.min(Math.max(from, 0), this.last - span);
    this.to = this.from + span;
    this.dispatchEvent(new Event("change"));
  }
}

/** Dragging on `element` seeks. The wheel zooms with Control, as in a pinch, or always; sideways it pans. */
export function steer(element, { axis, seek }, alwaysZooms = false) {
  const stepUnder = ({ clientX }) => {
    const { left, width } = element.getBoundingClientRect();
    return axis.stepAt((clientX - left) / width);
  };
  element.onpointerdown = element.onpointermove = (event) => {
    if (event.type === "pointerdown") element.setPointerCapture(event.pointerId);
    if (element.hasPointerCapture(event.pointerId)) seek(Math.round(stepUnder(event)));
  };
  const onWheel = (event) => {
    const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
    if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
      axis.pan(((axis.to - axis.from) * sideways) / element.clientWidth);
    } else if (alwaysZooms || event.ctrlKey || event.metaKey) {
      axis.zoom(Math.exp(Math.min(Math.max(-event.deltaY / 100, -0.4), 0.4)), stepUnder(event));
    } else return;
    event.preventDefault();
  };
  element.addEventListener("wheel", onWheel, { passive: false });
}

/** A canvas on the time axis. `draw(context, box)` is called when it has to be, but not while it is out of sight. */
export class Chart {
  #axis;
  #draw;
  #canvas = h("canvas");
  #cursor = h("i.cursor");
  #step = 0;
  #isStale = false;
  #isInSight = false;

  constructor(context, draw) {
    const { axis, signal } = context;
    this.#axis = axis;
    this.#draw = draw;
    this.element = h(".chart", this.#canvas, this.#cursor);
    steer(this.element, context);
    onResize(this.element, signal, () => this.redraw());
    axis.addEventListener("change", () => (this.redraw(), this.showStep(this.#step)));
    const observer = new IntersectionObserver((entries) => {
      this.#isInSight = entries.at(-1).isIntersecting;
      this.#paint();
    });
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  showStep(step) {
    this.#cursor.style.translate = `calc(${percent(this.#axis.share((this.#step = step)))} - 0.5px)`;
  }

  redraw() {
    this.#isStale = true;
    requestAnimationFrame(() => this.#paint());
  }

  #paint() {
    const canvas = this.#canvas;
    if (!this.#isStale || !this.#isInSight || !canvas.clientWidth) return;
    this.#isStale = false;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const margin = 6 * devicePixelRatio;
    this.#draw(canvas.getContext("2d"), {
      left: 0,
      top: margin,
      width: canvas.width,
      height: canvas.height - 2 * margin,
    });
  }
}

/** The least and greatest finite value. */
export function extentOf(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  return low <= high ? [low, high] : [0, 0];
}

/** The same for several series in the steps on view. An envelope counts too, until the user zooms in on the lines. */
export function extentOnView(series, axis, envelope) {
  const parts = series.map((values) => values.subarray(Math.floor(axis.from), Math.ceil(axis.to) + 1));
  if (envelope && axis.isWhole) parts.push(...envelope);
  return extentOf(parts.flatMap((values) => (values.some(Number.isFinite) ? extentOf(values) : [])));
}

/** A series for each element, from values that go step by step. */
export const seriesOf = (values, elements) =>
  Array.from({ length: elements }, (_, element) =>
    new Float64Array(values.length / elements).map((_, step) => values[step * elements + element]),
  );

export const heightIn = ({ top, height }, [low, high], value) =>
  top + height * (high > low ? (high - value) / (high - low) : 0.5);

/** Where steps crowd into a column of pixels, their extremes are drawn. A value that is not finite leaves a gap. */
export function drawLine(context, box, values, { from, to }, extent, strokeStyle, lineWidth = 1.5 * devicePixelRatio) {
  Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round", lineCap: "round" });
  const end = Math.min(Math.ceil(to) + 1, values.length);
  const crowd = Math.ceil((to - from) / box.width);
  context.beginPath();
  for (let first = Math.floor(from), isJoined = false; first < end; first += crowd) {
    let [low, high] = [Infinity, -Infinity];
    for (let step = first; step < Math.min(first + crowd, end); ++step) {
      if (Number.isFinite(values[step])) [low, high] = [Math.min(low, values[step]), Math.max(high, values[step])];
    }
    const x = box.left + (box.width * (first - from)) / (to - from);
    if (low <= high) {
      context[isJoined ? "lineTo" : "moveTo"](x, heightIn(box, extent, low));
      if (high > low || !isJoined) context.lineTo(x + 0.01, heightIn(box, extent, high));
    }
    isJoined = low <= high;
  }
  context.stroke();
}

/** Fills between two series that are stretched over the whole episode. */
export function drawEnvelope(context, box, [lows, highs], axis, extent) {
  const trace = (values, i) => {
    const x = box.left + box.width * axis.share((i * axis.last) / (values.length - 1));
    if (Number.isFinite(values[i])) context.lineTo(x, heightIn(box, extent, values[i]));
  };
  context.beginPath();
  for (let i = 0; i < highs.length; ++i) trace(highs, i);
  for (let i = lows.length - 1; i >= 0; --i) trace(lows, i);
  context.fillStyle = "#8493b333";
  context.fill();
}
