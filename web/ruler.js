// The head of the plots: the time axis, and a band for the marks, each kind of label and each finding.

import { steer } from "./chart.js";
import { fill, h, iconButton, onResize, percent } from "./dom.js";
import * as format from "./format.js";
import { colourOf } from "./plot.js";
import { flagIn, isCut } from "./rows.js";

const TICK_PIXELS = 52;

/** The runs of steps that no piece keeps, as pairs of first and end. */
function gapsBetween(pieces, length) {
  const gaps = [];
  let covered = 0;
  for (const { start, end } of pieces.length ? [...pieces, { start: length, end: length }] : []) {
    if (start > covered) gaps.push([covered, start]);
    covered = Math.max(covered, end);
  }
  return gaps;
}

/** A CSS background that greys what is cut away and draws a line at each cut. `share` places a step. */
export function cutsBackground(pieces, length, share) {
  const stripe = (from, to, colour) => `linear-gradient(to right, #0000 ${from}, ${colour} 0 ${to}, #0000 0)`;
  const at = (step, pixels = 0) => `calc(${percent(share(step))} + ${pixels}px)`;
  const edges = pieces.flatMap(({ start, end }) => [start, end]).filter((step) => step > 0 && step < length);
  const layers = [
    ...[...new Set(edges)].map((step) => stripe(at(step, -1), at(step, 1), "var(--cut)")),
    ...gapsBetween(pieces, length).map(([first, end]) => stripe(at(first), at(end), "var(--cut-away)")),
  ];
  return layers.join() || "none";
}

function markBand({ columns }, pieces) {
  const spans = pieces.map(({ start, end, row }) => {
    const outcome = { true: "success", false: "failure" }[flagIn(row[columns.success])];
    const text = [{ success: "✓", failure: "✕" }[outcome], row.task ?? row[columns.note]].filter(Boolean).join(" ");
    return {
      first: start,
      end,
      text,
      colour: { success: "var(--good)", failure: "var(--error)" }[outcome] ?? "var(--cut)",
    };
  });
  return pieces.some(({ row }) => isCut(row)) ? [{ name: "marks", spans }] : [];
}

function labelBands(bands) {
  return bands.map(({ name, spans }) => {
    const texts = [...new Set(spans.map(([, , text]) => text))];
    return {
      name,
      spans: spans.map(([first, end, text]) => ({ first, end, text, colour: colourOf(texts.indexOf(text) + 2) })),
    };
  });
}

/** A finding's steps are counted as stored. */
function findingBands({ dataset }, { findings, position }) {
  const placed = dataset.has_stored_steps ? findings.filter(({ steps }) => position in steps) : [];
  return placed.map(({ code, severity, feature, steps }) => ({
    name: code,
    spans: steps[position].map(([first, end]) => ({ first, end, text: feature, colour: `var(--${severity})` })),
  }));
}

/** A view for the Player. */
export class Ruler {
  #axis;
  #step = 0;
  #cursor = h("i.cursor");

  constructor({ catalogue, marks }, episode, { bands, length }, labels, context) {
    const { axis, series, signal } = context;
    this.#axis = axis;
    const [ticks, names, tracks, envelopeKey] = [".ticks", ".band-names", "", "span.note"].map((selector) =>
      h(selector),
    );
    const track = h(".track", ticks, tracks, this.#cursor);
    steer(track, context, true);
    const zoom = (factor) => () => axis.zoom(factor, this.#step);
    /** By key. */
    this.keys = { "]": zoom(2), "[": zoom(0.5), 0: zoom(0) };
    const buttons = [iconButton("minus", "Zoom out ([)", zoom(0.5)), iconButton("plus", "Zoom in (])", zoom(2))];
    this.element = h(".ruler", h("", h(".zoom", buttons, envelopeKey), names), track);

    const span = ({ first, end, text, colour }) => {
      const [left, right] = [first, end].map((step) => Math.min(Math.max(axis.share(step), 0), 1));
      const style = { left: percent(left), width: percent(right - left), "--colour": colour };
      const title = `${text}\nsteps ${first} to ${end - 1}`.trim();
      return end > axis.from && first <= axis.to && h("i", { style, title }, h("span", text));
    };
    const update = () => {
      const { pieces } = labels;
      const all = [...markBand(marks, pieces), ...labelBands(bands), ...findingBands(catalogue, episode)];
      fill(
        names,
        all.map(({ name }) => h("p", { title: name }, name)),
      );
      fill(
        tracks,
        all.map(({ spans }) => h(".band", spans.map(span))),
      );
      fill(ticks, this.#ticks(catalogue.dataset.fps, track.clientWidth));
      this.element.parentElement?.style.setProperty(
        "--cuts",
        cutsBackground(pieces, length, (step) => axis.share(step)),
      );
      buttons[0].disabled = axis.isWhole;
      this.#showStep(this.#step);
    };
    for (const source of [axis, marks, catalogue]) source.addEventListener("change", update, { signal });
    onResize(ticks, signal, () => requestAnimationFrame(update));
    series.others.then(({ length: others }) => {
      envelopeKey.title = `The middle 80% of ${others} other episodes of this task, stretched to this one's length`;
      fill(envelopeKey, others > 0 && [h("i.envelope"), `${others} others`]);
    });
  }

  prepare(step) {
    return () => {
      if (step !== this.#step) this.#axis.reveal(step);
      this.#showStep(step);
    };
  }

  #showStep(step) {
    this.#cursor.style.translate = `calc(${percent(this.#axis.share((this.#step = step)))} - 0.5px)`;
  }

  /** In seconds, or in steps where there is no rate. */
  #ticks(fps, width) {
    const [from, to] = [this.#axis.from, this.#axis.to].map((step) => step / (fps ?? 1));
    const gap = Math.max(format.roundStep(to - from, Math.max(width / TICK_PIXELS, 2)), fps ? 0 : 1);
    const first = Math.ceil(from / gap);
    return Array.from({ length: Math.floor(to / gap) - first + 1 }, (_, i) => {
      const time = (first + i) * gap;
      const style = { left: percent((time - from) / (to - from)) };
      return h("span", { style }, `${format.number(time, 6)}${fps ? " s" : ""}`);
    });
  }
}
