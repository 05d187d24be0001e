import { episodeAddress, listAddress, rewriteAddress } from "./address.js";
import { fill, h, icon, iconButton, select } from "./dom.js";
import { summaryNotice } from "./findings.js";
import * as format from "./format.js";
import { markButton } from "./marks.js";
import { thumbnail, thumbnailAspect, thumbnailFeatures } from "./thumbnail.js";

const PAGE_SIZE = 60;

/** Each order's key for an episode, least first. Those whose key is not known yet come last. */
function orders(catalogue) {
  const byTask = () => {
    const sorted = [...catalogue.tasks.keys()].sort((a, b) => (catalogue.tasks[a] < catalogue.tasks[b] ? -1 : 1));
    const ranks = new Map(sorted.map((task, rank) => [task, rank]));
    return ({ tasks }) => ranks.get(tasks?.[0]);
  };
  return [
    { name: "", label: "In order" },
    { name: "shortest", label: "Shortest first", makeKey: () => (episode) => episode.length },
    { name: "longest", label: "Longest first", makeKey: () => (episode) => episode.length && -episode.length },
    { name: "task", label: "By task", makeKey: byTask },
    { name: "findings", label: "Most findings first", makeKey: () => (each) => -each.findings.length - !!each.fault },
  ];
}

/** Every word must be in one task. A number also finds that episode. */
function searchTest(catalogue, search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = catalogue.tasks.map((task) => words.every((word) => task.toLowerCase().includes(word)));
  const number = Number(search);
  return (episode) => episode.number === number || episode.tasks?.some((task) => matches[task]);
}

function findingTest(catalogue, code) {
  const found = new Set(catalogue.findings.flatMap((finding) => (finding.code === code ? finding.episodes : [])));
  return (episode) => found.has(episode);
}

/** The episodes that the list's parameters ask for, in their order. */
export function chosenEpisodes({ catalogue, marks, listParameters }) {
  const { search = "", only, split, length, order } = listParameters;
  const [from, to] = (length ?? "").split(":").map(Number);
  const tests = [
    search.trim() && searchTest(catalogue, search),
    split && ((episode) => episode.split === split),
    length && ((episode) => episode.length !== null && episode.length >= from && episode.length < to),
    only === "marked" && ((episode) => marks.has(episode)),
    only === "flagged" && ((episode) => catalogue.severityOf(episode)),
    only && !["marked", "flagged"].includes(only) && findingTest(catalogue, only),
  ].filter(Boolean);
  const chosen = catalogue.episodes.filter((episode) => tests.every((test) => test(episode)));
  const key = orders(catalogue)
    .find(({ name }) => name === order)
    ?.makeKey?.();
  if (!key) return chosen;
  const keys = catalogue.episodes.map((episode) => key(episode) ?? Number.MAX_VALUE);
  return chosen.sort((a, b) => keys[a.position] - keys[b.position]);
}

class Card {
  #leaving = new AbortController();
  #facts = h(".facts");
  #flag = h("");

  constructor({ catalogue, marks }, episode, features) {
    Object.assign(this, { catalogue, episode });
    const { signal } = this.#leaving;
    const link = h(
      "a",
      { href: episodeAddress(episode) },
      thumbnail(episode, features, signal),
      this.#facts,
      this.#flag,
    );
    this.element = h("li.card", link, markButton(marks, episode, signal));
  }

  update() {
    const { catalogue, episode } = this;
    const { fps, splits } = catalogue.dataset;
    const task = episode.tasks?.map((number) => catalogue.tasks[number]).join(" → ");
    const sizes = [format.counted(episode.length ?? 0, "step"), fps && format.duration(episode.length / fps)];
    const instead = episode.fault || (episode.tasks ? "No task" : "…");
    fill(
      this.#facts,
      h(
        "p",
        h("b", episode.number),
        splits.length > 1 && h("span.chip", episode.split),
        episode.length !== null && h("span.note", sizes.filter(Boolean).join(" · ")),
      ),
      task ? h("p.task", { title: task }, task) : h("p.task.note", instead),
    );
    const severity = catalogue.severityOf(episode);
    const codes = [...new Set(episode.findings.map(({ code }) => code))];
    const text = codes.length > 1 ? format.counted(codes.length, "finding") : (codes[0] ?? "unreadable");
    fill(this.#flag, severity && h(`span.badge.flag.${severity}`, { title: codes.join(", ") }, icon("flag"), text));
  }

  close() {
    this.#leaving.abort();
  }
}

function toolbar(catalogue, parameters, change) {
  const choice = (name, label, options) =>
    options.length > 1 && select(label, options, parameters[name] ?? "", (value) => change({ [name]: value }));
  const filters = new Map([
    ["", "All episodes"],
    ["flagged", "With findings"],
    ["marked", "Marked to drop"],
  ]);
  if (parameters.only && !filters.has(parameters.only)) filters.set(parameters.only, parameters.only);
  const splits = catalogue.dataset.splits.map(({ name }) => [name, name]);
  const forgetLength = (event) => (event.currentTarget.remove(), change({ length: "" }));
  return h(
    ".toolbar",
    h("input", {
      type: "search",
      placeholder: "Search tasks, or type an episode's number",
      ariaLabel: "Search",
      value: parameters.search ?? "",
      oninput: (event) => change({ search: event.target.value }),
    }),
    parameters.length && h("button", { onclick: forgetLength }, `Length ${parameters.length} ✕`),
    choice("only", "Filter", [...filters]),
    splits.length > 1 && choice("split", "Split", [["", "All splits"], ...splits]),
    choice(
      "order",
      "Order",
      orders(catalogue).map(({ name, label }) => [name, label]),
    ),
    choice(
      "camera",
      "Camera",
      thumbnailFeatures(catalogue).map((each, i) => [i || "", format.cameraName(each)]),
    ),
  );
}

function pager(page, total, turnTo) {
  const first = page * PAGE_SIZE;
  const end = Math.min(first + PAGE_SIZE, total);
  if (total <= PAGE_SIZE) return h("span.note", format.counted(total, "episode"));
  const turn = (name, label, to, disabled) =>
    Object.assign(
      iconButton(name, label, () => turnTo(to)),
      { disabled },
    );
  return [
    h("span.note", `${format.count(first + 1)}–${format.count(end)} of ${format.counted(total, "episode")}`),
    turn("left", "Previous page", page - 1, page === 0),
    turn("right", "Next page", page + 1, end === total),
  ];
}

export function listPage(app, address, signal) {
  const { catalogue } = app;
  const parameters = (app.listParameters = address.parameters);
  const [notice, grid, top, bottom] = ["", "ul.cards", ".pager", ".pager"].map((selector) => h(selector));
  let cards = new Map();
  const closeCards = () => (cards.forEach((card) => card.close()), cards.clear());

  // Cards that stay on the page are kept, with their pictures.
  const update = () => {
    const chosen = chosenEpisodes(app);
    const page = Math.max(Math.min((parseInt(parameters.page) || 1) - 1, Math.ceil(chosen.length / PAGE_SIZE) - 1), 0);
    const shown = chosen.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
    const features = thumbnailFeatures(catalogue).filter((_, i) => !parameters.camera || `${i}` === parameters.camera);
    const kept = new Map(shown.map((episode) => [episode, cards.get(episode) ?? new Card(app, episode, features)]));
    cards.forEach((card, episode) => kept.has(episode) || card.close());
    cards = kept;
    cards.forEach((card) => card.update());

    const elements = [...cards.values()].map(({ element }) => element);
    if (elements.length !== grid.children.length || elements.some((each, i) => each !== grid.children[i])) {
      fill(grid, elements);
      catalogue.prefer(shown);
    }
    grid.style.setProperty("--aspect", thumbnailAspect(features[0]));
    const turnTo = (number) => (change({ page: number && number + 1 }), scrollTo(0, 0));
    fill(top, pager(page, chosen.length, turnTo));
    fill(bottom, chosen.length > PAGE_SIZE && pager(page, chosen.length, turnTo));
    fill(notice, summaryNotice(catalogue));
  };
  const change = (changes) => {
    if ("camera" in changes) closeCards();
    else delete parameters.page;
    rewriteAddress(listAddress(Object.assign(parameters, changes)));
    update();
  };

  catalogue.addEventListener("change", update, { signal });
  signal.addEventListener("abort", closeCards);
  update();
  return h(".sheet", toolbar(catalogue, parameters, change), notice, top, grid, bottom);
}
