// Action over state, in a lane for each joint.

import { Chart, drawEnvelope, drawLine, extentOnView } from "./chart.js";
import { fault, fill, h } from "./dom.js";
import * as format from "./format.js";
import { colourOf, isConstant, showValue } from "./plot.js";

const COLOURS = { state: colourOf(0), action: colourOf(1) };
const CHANGES = ["delta", "velocity"];

class Lane {
  #axis;
  #chart;
  #lines;
  #scale = h(".lane-scale");
  #remark = h("span.note");
  #envelope = null;
  /** The action is a change, and so in other units than the state. */
  #hasOwnScale = false;

  constructor(joint, context) {
    this.#axis = context.axis;
    this.#lines = ["action", "state"]
      .filter((side) => joint[side])
      .map((side) => ({ ...joint[side], side, output: h(`output.${side}`, { style: { color: COLOURS[side] } }, " ") }));
    const labels = [...new Set(this.#lines.map(({ feature, element }) => feature.labels[element]))];
    const label = labels.find((text) => !text.startsWith("[")) ?? labels[0];
    this.#chart = new Chart(context, (...canvas) => this.#draw(...canvas));
    const name = h("p", h("span.label", { title: labels.join(" over ") }, label), this.#remark);
    this.element = h(
      ".lane",
      h(
        ".readout",
        name,
        h(
          "p",
          this.#lines.map(({ output }) => output),
        ),
      ),
      this.#scale,
      this.#chart.element,
    );
  }

  /** Resolves to whether anything moves. */
  async load({ series, catalogue }) {
    for (const line of this.#lines) line.values = (await series.of(line.feature))[line.element];
    const moves = !this.#lines.every(({ values }) => isConstant(values));
    this.element.classList.toggle("still", !moves);
    this.#takeRoles(({ roles }) => roles);
    catalogue.evidentRoles().then((known) => this.#takeRoles(({ position, roles }) => known[position] ?? roles));
    const { feature, element } = this.#lines.at(-1);
    series.envelopeOf(feature).then((envelope) => {
      this.#envelope = envelope?.[element];
      // A joint that rests here and moves in the others must be seen.
      if (this.#envelope?.some((bound) => !isConstant(bound))) this.element.classList.remove("still");
      this.#chart.redraw();
    });
    return moves;
  }

  showStep(step) {
    this.#chart.showStep(step);
    for (const { output, values } of this.#lines) if (values) showValue(output, values[step]);
  }

  #takeRoles(rolesOf) {
    const [action, state] = this.#lines.map(({ feature, element }) => rolesOf(feature)[element]);
    this.#hasOwnScale = !!state && action !== state && CHANGES.includes(action);
    this.#remark.textContent = this.#hasOwnScale ? action : "";
    this.#remark.title = `The action is a ${action}, drawn on its own scale`;
    this.#chart.redraw();
  }

  #draw(canvas, box) {
    if (!this.#lines.every(({ values }) => values)) return;
    const scaled = this.#lines.slice(+this.#hasOwnScale);
    const extent = extentOnView(
      scaled.map(({ values }) => values),
      this.#axis,
      this.#envelope,
    );
    if (this.#envelope) drawEnvelope(canvas, box, this.#envelope, this.#axis, extent);
    for (const line of this.#lines.toReversed()) {
      const own = scaled.includes(line) ? extent : extentOnView([line.values], this.#axis);
      const width = line.side === "action" && this.#lines.length > 1 ? 1.1 : 1.7;
      drawLine(canvas, box, line.values, this.#axis, own, COLOURS[line.side], width * devicePixelRatio);
    }
    fill(
      this.#scale,
      [...new Set(extent)].reverse().map((value) => h("span", format.number(value, 3))),
    );
  }
}

/** A view for the Player, of what arrangePlots() gives for several features or a wide one. */
export class Lanes {
  #lanes = [];
  #step = 0;

  constructor({ features, groups }, context) {
    const key = ({ name, side }) =>
      h("b.key", { title: name, style: { "--colour": COLOURS[side === "action" ? side : "state"] } }, name);
    const caption = h("figcaption", features.map(key));
    const sections = groups.map(({ name, joints }) => {
      const lanes = joints.map((joint) => new Lane(joint, context));
      this.#lanes.push(...lanes);
      const note = h("span.note", joints.length);
      const elements = lanes.map(({ element }) => element);
      const section = name ? h("details", { open: true }, h("summary", h("b", name), note), elements) : h("", elements);
      const show = (moves) => {
        if (!moves.includes(true)) [section.open, note.textContent] = [false, `${joints.length}, constant`];
        for (const lane of lanes) lane.showStep(this.#step);
      };
      Promise.all(lanes.map((lane) => lane.load(context))).then(show, (error) =>
        fill(this.element, caption, fault(error.message)),
      );
      return section;
    });
    this.element = h("figure.lanes", { style: { "--lanes": this.#lanes.length } }, caption, sections);
  }

  prepare(step) {
    return () => {
      this.#step = step;
      for (const lane of this.#lanes) lane.showStep(step);
    };
  }
}
