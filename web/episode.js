import { currentAddress, episodeAddress, listAddress, rewriteAddress } from "./address.js";
import { Chunks, getJson } from "./api.js";
import { Camera } from "./camera.js";
import { TimeAxis } from "./chart.js";
import { fault, fill, h, icon, iconButton } from "./dom.js";
import { HeatMap } from "./heat_map.js";
import { arrangePlots } from "./joints.js";
import { listenToKeys } from "./keys.js";
import { LabelBar } from "./label_bar.js";
import { Lanes } from "./lanes.js";
import { chosenEpisodes } from "./list.js";
import { dropButton, toggleDrop } from "./mark_summary.js";
import { Player } from "./player.js";
import { Plot } from "./plot.js";
import { Ruler } from "./ruler.js";
import { EpisodeSeries } from "./series.js";
import { stage } from "./stage.js";
import { transport } from "./transport.js";

/** A view for the Player: a step's value in words. The pictures do not wait for it. */
class StepText {
  #cell = h("dd");
  #step = null;
  #texts;

  constructor(feature, { position, length }, { signal }) {
    const load = (first, count) =>
      getJson("texts", { episode: position, feature: feature.position, first, count }, signal);
    this.#texts = new Chunks({ length, size: 256, kept: 4, load });
    this.element = h("", h("dt", feature.name), this.#cell);
  }

  prepare(step) {
    return async () => {
      this.#step = step;
      const text = await this.#texts.item(step).catch((error) => error.message);
      if (this.#step === step && this.#cell.textContent !== text) this.#cell.textContent = text;
    };
  }
}

function valueList(title, rows) {
  return rows.length > 0 && h("section", h("h2", title), h("dl", rows));
}

function episodeFields(catalogue, { fields, faults }) {
  const row = ({ name, position }) => h("", h("dt", name), h("dd", fields[position] ?? faults[position]));
  return valueList("This episode", catalogue.shownAs("field").map(row));
}

function findingNotes(catalogue, episode, signal) {
  const element = h("ul.episode-findings");
  const item = ({ severity, code, feature, message, example }) =>
    h(
      "li",
      h(`span.badge.${severity}`, icon("flag"), code),
      feature && h("b", feature, " "),
      example === episode && message,
    );
  const update = () =>
    fill(
      element,
      episode.sights.map((code) => item({ severity: "warning", code })),
      episode.findings.map(item),
    );
  catalogue.addEventListener("change", update, { signal });
  update();
  return element;
}

/** Builds the views and their player. */
function showContent(app, episode, content, task, labels, signal) {
  const { catalogue } = app;
  let tellShown;
  const shown = new Promise((resolve) => (tellShown = resolve));
  const context = {
    catalogue,
    colourMap: catalogue.dataset.colour_map,
    axis: new TimeAxis(content.length),
    series: new EpisodeSeries(app, episode, content.length, shown, signal),
    seek: (step) => player.seek(step),
    signal,
  };
  const make = (View, features) => features.map((feature) => new View(feature, content, context));
  const tensors = Object.groupBy(catalogue.shownAs("heat-map"), ({ shape }) =>
    shape.length > 1 ? "grids" : "vectors",
  );
  const pictures = [...make(Camera, catalogue.shownAs("camera")), ...make(HeatMap, tensors.grids ?? [])];
  const ruler = new Ruler(app, episode, content, labels, context);
  const plotOf = (plot) => (plot.groups ? new Lanes(plot, context) : new Plot(plot.feature, context));
  const plots = [
    ruler,
    ...arrangePlots(catalogue.shownAs("plot")).map(plotOf),
    ...make(HeatMap, tensors.vectors ?? []),
  ];
  const texts = make(StepText, catalogue.shownAs("text"));
  const taskView = {
    prepare: (step) => () => {
      tellShown();
      const text = content.tasks.findLast((run) => run.step <= step)?.text ?? "";
      if (task.textContent !== text) task.textContent = task.title = text;
    },
  };
  const player = new Player(content.length, [...pictures, ...plots, ...texts, taskView], signal);
  const values = h(
    ".values",
    valueList(
      "This step",
      texts.map((view) => view.element),
    ),
    episodeFields(catalogue, content),
  );
  const side = h(
    ".side",
    content.doubt && fault(content.doubt),
    h(
      ".plots",
      plots.map((view) => view.element),
    ),
    values,
  );
  const placeValues = (roomUnderPictures) => (roomUnderPictures ?? side).append(values);
  return { player, keys: ruler.keys, elements: [pictures.length > 0 && stage(pictures, placeValues, signal), side] };
}

function followInAddress(player, episode, signal) {
  let timer;
  const rewrite = () => {
    // The user may have left an instant ago, before this page has heard of it.
    if (!signal.aborted && currentAddress().number === episode.number)
      rewriteAddress(episodeAddress(episode, player.wanted));
  };
  // Browsers limit how often the address may change.
  player.addEventListener("change", () => (clearTimeout(timer), (timer = setTimeout(rewrite, 120))));
}

export function episodePage(app, address, signal) {
  const { catalogue, marks } = app;
  const episode = catalogue.find(address.number);
  if (!episode) return h(".sheet", fault(`There is no episode ${address.number} here.`));

  const chosen = chosenEpisodes(app);
  const sequence = chosen.includes(episode) ? chosen : catalogue.episodes;
  const [previous, next] = [-1, 1].map((by) => sequence[sequence.indexOf(episode) + by]);
  const goTo = (other) => () => other && location.assign(episodeAddress(other));
  const turn = (name, label, other) => Object.assign(iconButton(name, label, goTo(other)), { disabled: !other });
  const labels = new LabelBar(app, episode, signal);
  const keys = {
    ...labels.keys,
    p: goTo(previous),
    n: goTo(next),
    x: () => toggleDrop(marks, episode),
    Escape: () => location.assign(listAddress(app.listParameters)),
  };
  listenToKeys(keys, signal);

  const task = h("p.task");
  const heading = h(
    "header",
    h(".turns", turn("left", "Previous episode (P)", previous), turn("right", "Next episode (N)", next)),
    h("h1", `Episode ${episode.number}`),
    catalogue.dataset.splits.length > 1 && h("span.chip", episode.split),
    task,
    dropButton(marks, episode, signal, true),
  );
  const body = h(".body", h("p.empty", "Reading…"));
  const footer = h("footer", labels.element);
  const page = h(".episode", heading, findingNotes(catalogue, episode, signal), body, footer);

  const show = (description) => {
    const content = { ...description, position: episode.position };
    if (content.length === 0)
      return fill(body, h("p.empty", "It has no steps."), h(".values", episodeFields(catalogue, content)));
    const { player, keys: zoomKeys, elements } = showContent(app, episode, content, task, labels, signal);
    labels.follow(player);
    const controls = transport(app, player, content.tasks, labels, signal);
    fill(body, elements);
    footer.append(controls.element);
    Object.assign(keys, controls.keys, zoomKeys);
    player.addEventListener("change", () => (page.dataset.step = player.shown));
    followInAddress(player, episode, signal);
    player.seek(parseInt(address.parameters.step) || 0);
  };
  getJson("episode", { episode: episode.position }, signal).then(show, (error) => fill(body, fault(error.message)));
  return page;
}
