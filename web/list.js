import { listAddress, rewriteAddress } from "./address.js";
import { fault, fill, h, iconButton, select } from "./dom.js";
import { readAllButton, summaryNotice } from "./findings.js";
import * as format from "./format.js";
import { Card, Row, headRow } from "./list_items.js";
import { kindsOf } from "./mark_summary.js";
import { thumbnailAspect, thumbnailFeatures } from "./thumbnail.js";

const PAGE_SIZE = 60;

/** Any other filter is the code of a finding. */
const FILTERS = {
  flagged: ["With findings", ({ catalogue }, episode) => catalogue.severityOf(episode)],
  marked: ["Marked", ({ marks }, episode) => marks.rowsOf(episode).length > 0],
  unmarked: ["Not marked", ({ marks }, episode) => marks.rowsOf(episode).length === 0],
  success: ["Marked as a success", (app, episode) => hasMark(app, episode, "success")],
  failure: ["Marked as a failure", (app, episode) => hasMark(app, episode, "failure")],
  dropped: ["Marked to drop", (app, episode) => hasMark(app, episode, "dropped")],
};

function hasMark({ marks }, episode, kind) {
  const rows = marks.rowsOf(episode);
  return rows.length > 0 && kindsOf(marks, rows).includes(kind);
}

/** Each order's key for an episode, least first. Those whose key is not known yet come last. */
function orders(catalogue) {
  const byTask = () => {
    const sorted = [...catalogue.tasks.keys()].sort((a, b) => (catalogue.tasks[a] < catalogue.tasks[b] ? -1 : 1));
    const ranks = new Map(sorted.map((task, rank) => [task, rank]));
    return ({ tasks }) => ranks.get(tasks?.[0]);
  };
  const byScore = (name, sign) => () => (episode) => {
    const score = catalogue.score(episode, name);
    return score && sign * score;
  };
  const byFindings = () => (episode) => -episode.findings.length - episode.sights.length - !!episode.fault;
  return [
    { name: "", label: "In order" },
    { name: "shortest", label: "Shortest first", makeKey: () => (episode) => episode.length },
    { name: "longest", label: "Longest first", makeKey: () => (episode) => episode.length && -episode.length },
    { name: "task", label: "By task", makeKey: byTask },
    { name: "findings", label: "Most findings first", makeKey: byFindings },
    ...catalogue.scoreNames.flatMap((name) => [
      { name: `-${name}`, label: `${format.scoreName(name)}, highest first`, makeKey: byScore(name, -1) },
      { name, label: `${format.scoreName(name)}, lowest first`, makeKey: byScore(name, 1) },
    ]),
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

/** Most updates of the list change no key, and sorting is the dear part. */
let lastSort = { keys: [], episodes: [] };

function inOrder(catalogue, order) {
  const { episodes } = catalogue;
  const key = orders(catalogue)
    .find(({ name }) => name === order)
    ?.makeKey?.();
  if (!key) return episodes;
  const keys = new Float64Array(episodes.length);
  let isSame = true;
  for (let i = 0; i < keys.length; ++i) {
    keys[i] = key(episodes[i]) ?? Number.MAX_VALUE;
    isSame &&= keys[i] === lastSort.keys[i];
  }
  if (!isSame) {
    const positions = episodes.map((_, i) => i).sort((a, b) => (keys[a] < keys[b] ? -1 : +(keys[a] > keys[b])));
    lastSort = { keys, episodes: positions.map((position) => episodes[position]) };
  }
  return lastSort.episodes;
}

/** The episodes that the list's parameters ask for, in their order. */
export function chosenEpisodes(app) {
  const { catalogue, listParameters } = app;
  const { search = "", only, split, length, order } = listParameters;
  const [from, to] = (length ?? "").split(":").map(Number);
  const tests = [
    search.trim() && searchTest(catalogue, search),
    split && ((episode) => episode.split === split),
    length && ((episode) => episode.length !== null && episode.length >= from && episode.length < to),
    only && (Object.hasOwn(FILTERS, only) ? (episode) => FILTERS[only][1](app, episode) : findingTest(catalogue, only)),
  ].filter(Boolean);
  const all = inOrder(catalogue, order);
  return tests.length ? all.filter((episode) => tests.every((test) => test(episode))) : all;
}

function toolbar(catalogue, parameters, change, order) {
  const choice = (name, label, options) =>
    options.length > 1 && select(label, options, parameters[name] ?? "", (value) => change({ [name]: value }));
  const filters = new Map([["", "All episodes"], ...Object.entries(FILTERS).map(([name, [label]]) => [name, label])]);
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
    order,
    choice(
      "camera",
      "Camera",
      thumbnailFeatures(catalogue).map((each, i) => [i || "", format.cameraName(each)]),
    ),
    choice("form", "Form", [
      ["", "Cards"],
      ["table", "Table"],
    ]),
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

function scoreNotice(catalogue) {
  const { scoreState, scoreFault, mayReadAll } = catalogue;
  if (scoreState === "done") return scoreFault && fault(scoreFault);
  if (mayReadAll) return h("p.notice", h("progress"), "Scoring the episodes…");
  return h("p.notice", "Scores take every episode's numbers.", readAllButton(catalogue));
}

export function listPage(app, address, signal) {
  const { catalogue, marks } = app;
  const parameters = (app.listParameters = address.parameters);
  const [notice, top, bottom, grid, head, body] = ["", ".pager", ".pager", "ul.cards", "thead", "tbody"].map(
    (selector) => h(selector),
  );
  const table = h(".scroller.panel.listing", h("table", head, body));
  const order = select("Order", [], "", (value) => change({ order: value }));
  let items = new Map();
  const closeItems = () => (items.forEach((item) => item.close()), items.clear());

  // Items that stay on the page are kept, with their pictures.
  const update = () => {
    const isTable = parameters.form === "table";
    const needsScores = isTable || parameters.order?.includes("score.");
    if (needsScores) catalogue.wantScores();
    const chosen = chosenEpisodes(app);
    const page = Math.max(Math.min((parseInt(parameters.page) || 1) - 1, Math.ceil(chosen.length / PAGE_SIZE) - 1), 0);
    const shown = chosen.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
    const features = thumbnailFeatures(catalogue).filter((_, i) => !parameters.camera || `${i}` === parameters.camera);
    const [Item, parent] = isTable ? [Row, body] : [Card, grid];
    const kept = new Map(shown.map((episode) => [episode, items.get(episode) ?? new Item(app, episode, features)]));
    items.forEach((item, episode) => kept.has(episode) || item.close());
    items = kept;
    items.forEach((item) => item.update());

    const elements = [...items.values()].map(({ element }) => element);
    if (elements.length !== parent.children.length || elements.some((each, i) => each !== parent.children[i])) {
      fill(parent, elements);
      catalogue.prefer(shown);
    }
    fill(isTable ? grid : body);
    table.hidden = !isTable;
    const options = orders(catalogue).map(({ name, label }) => h("option", { value: name }, label));
    if (order.length !== options.length) fill(order, options);
    order.value = parameters.order ?? "";
    const headKey = `${order.length} ${order.value}`;
    if (head.dataset.key !== headKey)
      fill(
        head,
        headRow(catalogue, order.value, (name) => change({ order: name })),
      ).dataset.key = headKey;
    parent.style.setProperty("--aspect", thumbnailAspect(features[0]));
    const turnTo = (number) => (change({ page: number && number + 1 }), scrollTo(0, 0));
    fill(top, pager(page, chosen.length, turnTo));
    fill(bottom, chosen.length > PAGE_SIZE && pager(page, chosen.length, turnTo));
    fill(notice, summaryNotice(catalogue) ?? (needsScores && scoreNotice(catalogue)));
  };
  const change = (changes) => {
    if ("camera" in changes || "form" in changes) closeItems();
    else delete parameters.page;
    rewriteAddress(listAddress(Object.assign(parameters, changes)));
    update();
  };

  for (const source of [catalogue, marks]) source.addEventListener("change", update, { signal });
  signal.addEventListener("abort", closeItems);
  update();
  return h(".sheet", toolbar(catalogue, parameters, change, order), notice, top, grid, table, bottom);
}
