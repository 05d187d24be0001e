import { episodeAddress, listAddress } from "./address.js";
import { extentOf } from "./chart.js";
import { fill, h, panel, percent } from "./dom.js";
import { findingItem, readAllButton, summaryNotice } from "./findings.js";
import * as format from "./format.js";
import { thumbnail, thumbnailAspect, thumbnailFeatures } from "./thumbnail.js";

const GLIMPSES = 6;
const LISTED_TASKS = 8;
const BINS = 40;
const GAP_PERIODS = 5;

const knownLengths = (catalogue) => catalogue.episodes.map(({ length }) => length).filter((length) => length !== null);

function heading({ dataset }) {
  const splits = dataset.splits.length > 1 ? dataset.splits : [];
  return h(
    "header.heading",
    h(
      ".chips",
      h("h1", dataset.name),
      h("span.chip", dataset.format),
      dataset.robot_type && h("span.chip", dataset.robot_type),
      splits.map(({ name, episodes }) =>
        h("a.chip", { href: listAddress({ split: name }) }, `${name} · ${format.count(episodes)}`),
      ),
    ),
    h("p.note.path", `${dataset.path}${dataset.view_options}`),
  );
}

function counts(catalogue) {
  const { dataset, episodes, tasks, summaryState } = catalogue;
  const lengths = knownLengths(catalogue);
  const sum = lengths.reduce((total, length) => total + length, 0);
  const isExact = lengths.length === episodes.length;
  const steps = isExact ? sum : Number(((sum / lengths.length) * episodes.length).toPrecision(2));
  const estimate = (text) => (Number.isNaN(steps) ? "…" : isExact ? text : `≈ ${text}`);
  const tile = (label, value) => value && h("", h("dt", label), h("dd", value));
  return [
    tile("Episodes", format.count(episodes.length)),
    tile("Steps", estimate(format.count(steps))),
    tile("Duration", dataset.fps && estimate(format.duration(steps / dataset.fps))),
    tile(dataset.fps_is_inferred ? "Rate, inferred" : "Rate", dataset.fps && `${format.number(dataset.fps)} Hz`),
    tile("Tasks", format.count(tasks.length) + (summaryState === "done" ? "" : "+")),
    tile("Cameras", `${catalogue.shownAs("camera").length}`),
    tile("Size", dataset.size),
  ];
}

/** Episodes from all over the dataset. A small one shows its other cameras too. */
function glimpses(catalogue, signal) {
  const { episodes } = catalogue;
  const features = thumbnailFeatures(catalogue);
  const spread = Math.min(GLIMPSES, episodes.length);
  const links = Array.from({ length: Math.min(GLIMPSES, episodes.length * features.length) }, (_, i) => {
    const episode = episodes[Math.floor(((i % spread) * episodes.length) / spread)];
    const picture = thumbnail(episode, features.slice(Math.floor(i / spread)), signal);
    return h("a", { href: episodeAddress(episode) }, picture, h("span.tag", `Episode ${episode.number}`));
  });
  return links.length > 0 && h(".glimpses", { style: { "--aspect": thumbnailAspect(features[0]) } }, links);
}

function lengthHistogram(catalogue) {
  const lengths = Float64Array.from(knownLengths(catalogue)).sort();
  if (!lengths.length) return panel("Episode lengths", "", h("p.empty", "None is known yet."));
  const [shortest, longest] = [lengths[0], lengths.at(-1)];
  const width = Math.max(format.roundStep(longest - shortest + 1, BINS), 1);
  const margin = Math.max(Math.ceil((BINS / 4 - (longest - shortest) / width) / 2), 0);
  const first = Math.max(Math.floor(shortest / width) - margin, 0);
  const bins = Array(Math.floor(longest / width) + margin - first + 1).fill(0);
  for (const length of lengths) ++bins[Math.floor(length / width) - first];

  const tallest = Math.max(...bins);
  const labelEvery = Math.max(format.roundStep(bins.length * width, 8), width);
  const bars = bins.map((episodes, i) => {
    const from = (first + i) * width;
    const steps = width === 1 ? from : `${from} to ${from + width - 1}`;
    const link = {
      href: listAddress({ length: `${from}:${from + width}` }),
      title: `${steps} steps: ${format.counted(episodes, "episode")}`,
    };
    return h(
      "a",
      episodes > 0 && link,
      episodes > 0 && h("i", { style: { height: percent(episodes / tallest) } }),
      from % labelEvery === 0 && h(width === 1 ? "span" : "span.edge", format.count(from)),
    );
  });
  const [least, median, most] = [shortest, lengths[lengths.length >> 1], longest].map(format.count);
  const note = shortest === longest ? `all ${least} steps` : `${least} to ${most} steps, median ${median}`;
  return panel("Episode lengths", note, h(".histogram", h("span.peak", format.counted(tallest, "episode")), bars));
}

function taskList(catalogue) {
  const tally = catalogue.tasks.map((text) => ({ text, episodes: 0 }));
  let without = 0;
  for (const { tasks, fault } of catalogue.episodes) {
    for (const task of tasks ?? []) ++tally[task].episodes;
    if (tasks?.length === 0 && !fault) ++without;
  }
  const top = tally.sort((a, b) => b.episodes - a.episodes).slice(0, LISTED_TASKS);
  const rows = top.map(({ text, episodes }) =>
    h(
      "a",
      { href: listAddress({ search: text }), title: text, style: { "--share": percent(episodes / top[0].episodes) } },
      h("span", text),
      h("b", format.count(episodes)),
    ),
  );
  const notes = [
    tally.length > top.length && `the commonest ${top.length} of ${format.count(tally.length)}`,
    rows.length > 0 && without > 0 && `${format.counted(without, "episode")} without one`,
  ];
  const none = catalogue.summaryState === "done" ? "No episode states a task." : "None is known yet.";
  return panel("Tasks", notes.filter(Boolean).join(", "), rows.length ? h(".tasks", rows) : h("p.empty", none));
}

function findingList(catalogue) {
  const { findings, checkState } = catalogue;
  const tally = (severity) => format.counted(findings.filter((each) => each.severity === severity).length, severity);
  const states = {
    running: () => h("p.empty", "Checking…"),
    resting: () => h("p.empty", "Not checked yet, since that fetches every episode. ", readAllButton(catalogue)),
    done: () => findings.length === 0 && h("p.empty.good", "Nothing is wrong."),
  };
  const note = findings.length > 0 && `${tally("error")}, ${tally("warning")}`;
  return panel("Findings", note, h("ul.findings", findings.map(findingItem)), states[checkState]());
}

function schemaTable({ listed: features }) {
  const row = ({ name, stored_name, kind, coding, dtype, shape, display }) =>
    h(
      "tr",
      h("td.name", { title: stored_name && `Stored as ${stored_name}` }, name),
      h("td", display === "field" ? `${kind}, per episode` : coding ? `${kind}, ${coding}` : kind),
      h("td", dtype),
      h("td", format.shape(shape)),
    );
  const head = h(
    "tr",
    ["Name", "Kind", "Type", "Shape"].map((text) => h("th", text)),
  );
  return panel("Features", format.count(features.length), h(".scroller", h("table.schema", head, features.map(row))));
}

/** A thin bar from least to greatest, and a thick one for a standard deviation on each side of the mean. */
function rangeBars(feature, { min, max, mean, std }) {
  const [low, high] = extentOf([...min, ...max].filter((value) => value !== null));
  const place = (value) => (high > low ? (value - low) / (high - low) : 0.5);
  const bar = (selector, from, to) =>
    h(selector, { style: { left: percent(place(from)), right: percent(1 - place(to)) } });
  const rows = feature.labels.map((label, i) => [
    h("span.label", { title: label }, label),
    h("span.least", format.number(min[i], 3)),
    h(
      ".range",
      { title: `mean ${format.number(mean[i])}, standard deviation ${format.number(std[i])}` },
      min[i] !== null && [
        bar("i", min[i], max[i]),
        bar("b", Math.max(min[i], mean[i] - std[i]), Math.min(max[i], mean[i] + std[i])),
      ],
    ),
    h("span", format.number(max[i], 3)),
  ]);
  return [h("h3", feature.name), rows];
}

function rangeList(catalogue) {
  const known = catalogue.shownAs("plot").filter(({ position }) => catalogue.ranges[position]?.min.length);
  const rows = known.map((feature) => rangeBars(feature, catalogue.ranges[feature.position]));
  const note = "least, mean ± deviation, greatest";
  return panel("Ranges", note, known.length ? h(".ranges", rows) : h("p.empty", "None is known."));
}

/** For a log. A gap of several periods is where steps hold an old value. */
function topicTable(topics) {
  const time = (seconds) =>
    Math.abs(seconds) < 0.9995 ? `${format.number(1000 * seconds, 3)} ms` : `${format.number(seconds, 3)} s`;
  const row = ([name, { type, messages, rate, longest_gap: gap, skew }]) => {
    const periods = rate * gap;
    return h(
      "tr",
      h("td.name", name),
      h("td", type),
      h("td.figure", format.count(messages)),
      h("td.figure", rate !== null && `${format.number(rate, 3)} Hz`),
      h("td.figure", gap > 0 && time(gap)),
      h("td", periods >= GAP_PERIODS && h("span.badge.warning", `${format.count(Math.round(periods))} periods`)),
      h("td.figure", skew !== undefined && time(skew)),
    );
  };
  const head = h(
    "tr",
    [h("th", "Topic"), h("th", "Type")],
    ["Messages", "Rate", "Longest gap", "", "Stamps ahead of the log"].map((text) => h("th.figure", text)),
  );
  const rows = Object.entries(topics).map(row);
  return (
    rows.length > 0 && panel("Topics", format.count(rows.length), h(".scroller", h("table.schema.topics", head, rows)))
  );
}

export function overviewPage({ catalogue }, _address, signal) {
  const [notice, tiles, charts, findings, ranges] = ["", "dl.tiles", ".pair", "", ""].map((selector) => h(selector));
  const update = () => {
    fill(notice, summaryNotice(catalogue));
    fill(tiles, counts(catalogue));
    fill(charts, lengthHistogram(catalogue), taskList(catalogue));
    fill(findings, findingList(catalogue));
    fill(ranges, rangeList(catalogue));
  };
  catalogue.addEventListener("change", update, { signal });
  update();
  const topics = h("");
  catalogue.topics().then((known) => fill(topics, topicTable(known)));
  const details = h(".pair.uneven", schemaTable(catalogue), ranges);
  return h(".sheet", heading(catalogue), tiles, notice, glimpses(catalogue, signal), charts, findings, topics, details);
}
