// Every element is made here, and text only ever becomes text nodes: nothing from a dataset is parsed as markup.

/** `h("a.chip", { href }, "text", child)`. Properties are optional. A child may be a list, or false for none. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    const { style = {}, dataset, ...properties } = children.shift();
    for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
    Object.assign(element.dataset, dataset);
    Object.assign(element, properties);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const ICONS = {
  play: "M7 4.5v15l12-7.5z",
  pause: "M8 5v14M16 5v14",
  back: "M6 6v12M18 6l-8 6 8 6z",
  forward: "M18 6v12M6 6l8 6-8 6z",
  left: "M14.5 6l-6 6 6 6",
  right: "M9.5 6l6 6-6 6",
  drop: "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l1 12.5h9l1-12.5",
  success: "M5 12.5l4.5 4.5L19 7.5",
  failure: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  in: "M14 5H8v14h6",
  out: "M10 5h6v14h-6",
  split: "M4 6h5v12H4M20 6h-5v12h5",
  remove: "M7 5H4v14h3M17 5h3v14h-3M9 12h6",
  undo: "M9 5L4.5 9.5 9 14M4.5 9.5H15a4.75 4.75 0 010 9.5h-4",
  plus: "M12 6v12M6 12h12",
  minus: "M6 12h12",
  flag: "M6 21V4.5h12l-3 4.25L18 13H6",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", `icon icon-${name}`);
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

export function iconButton(name, label, onclick) {
  return h("button.square", { title: label, ariaLabel: label, onclick }, icon(name));
}

/** `options` are pairs of value and label. */
export function select(label, options, value, onchange) {
  const properties = { ariaLabel: label, onchange: (event) => onchange(event.target.value) };
  return h(
    "select",
    properties,
    options.map(([each, text]) => h("option", { value: each, selected: `${each}` === `${value}` }, text)),
  );
}

export function panel(title, note, ...content) {
  return h("section.panel", h("header", h("h2", title), note && h("span.note", note)), content);
}

/** A fault's first line is its cause, and the rest its place. */
export function fault(message, element = h("p.fault")) {
  const [cause, ...place] = message.split("\n");
  element.hidden = !message;
  return fill(element, h("b", cause), place.join("\n"));
}

/** Calls `draw` once `element` has a size, and whenever that changes. */
export function onResize(element, signal, draw) {
  const observer = new ResizeObserver(draw);
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

export const percent = (share) => `${100 * share}%`;
