// An episode in the list, as a card or as a row of the table. Both have `element`, `update()` and `close()`.

import { episodeAddress } from "./address.js";
import { fill, h, icon } from "./dom.js";
import * as format from "./format.js";
import { dropButton, markChips } from "./mark_summary.js";
import { thumbnail } from "./thumbnail.js";

function taskOf({ tasks }, episode) {
  const text = episode.tasks?.map((number) => tasks[number]).join(" → ");
  return text
    ? h("p.task", { title: text }, text)
    : h("p.task.note", episode.fault || (episode.tasks ? "No task" : "…"));
}

function flagOf(catalogue, episode) {
  const severity = catalogue.severityOf(episode);
  if (!severity) return null;
  const codes = [...new Set([...episode.sights, ...episode.findings.map(({ code }) => code)])];
  const text = `${codes[0] ?? "unreadable"}${codes.length > 1 ? ` +${codes.length - 1}` : ""}`;
  return h(`span.badge.flag.${severity}`, { title: codes.join(", ") }, icon("flag"), text);
}

class Item {
  #leaving = new AbortController();

  constructor(app, episode, features) {
    const { signal } = this.#leaving;
    Object.assign(this, { app, episode });
    this.picture = thumbnail(episode, features, signal, (sight) => app.catalogue.noteSight(episode, sight));
    this.button = dropButton(app.marks, episode, signal);
  }

  close() {
    this.#leaving.abort();
  }
}

export class Card extends Item {
  #facts = h(".facts");
  #flag = h("");
  element = h(
    "li.card",
    h("a", { href: episodeAddress(this.episode) }, this.picture, this.#facts, this.#flag),
    this.button,
  );

  update() {
    const { episode } = this;
    const { catalogue, marks, listParameters } = this.app;
    const { fps, splits } = catalogue.dataset;
    const sizes = [format.counted(episode.length ?? 0, "step"), fps && format.duration(episode.length / fps)];
    const sorted = catalogue.scoreNames.find((name) => listParameters.order?.endsWith(name));
    const score = catalogue.score(episode, sorted);
    const chips = [
      score !== null && h("span.chip", `${format.scoreName(sorted)} ${format.number(score, 3)}`),
      ...markChips(marks, episode),
    ].filter(Boolean);
    fill(
      this.#facts,
      h(
        "p",
        h("b", episode.number),
        splits.length > 1 && h("span.chip", episode.split),
        episode.length !== null && h("span.note", sizes.filter(Boolean).join(" · ")),
      ),
      taskOf(catalogue, episode),
      chips.length > 0 && h(".chips", chips),
    );
    fill(this.#flag, flagOf(catalogue, episode));
  }
}

export class Row extends Item {
  #link = { href: episodeAddress(this.episode) };
  #first = [
    h("td", h("a", { ...this.#link, tabIndex: -1 }, this.picture)),
    h("th", h("a", this.#link, this.episode.number)),
  ];
  #last = h("td", this.button);
  element = h("tr", this.#first, this.#last);

  update() {
    const { episode } = this;
    const { catalogue, marks } = this.app;
    const nearest = catalogue.nearestTo(episode);
    const scoreCell = (name) => {
      const score = catalogue.score(episode, name);
      const twin = name.includes("nearest") && nearest;
      return h(
        "td.figure",
        score !== null && score.toFixed(3),
        twin && h("a.note", { href: episodeAddress(twin) }, ` to ${twin.number}`),
      );
    };
    // The cells that stay keep the focus.
    while (this.#last.previousSibling !== this.#first.at(-1)) this.#last.previousSibling.remove();
    this.#last.before(
      ...(catalogue.dataset.splits.length > 1 ? [h("td", episode.split)] : []),
      h("td.wide", taskOf(catalogue, episode)),
      h("td.figure", episode.length !== null && format.count(episode.length)),
      ...catalogue.scoreNames.map(scoreCell),
      h("td", flagOf(catalogue, episode)),
      h("td", h(".chips", markChips(marks, episode))),
    );
  }
}

/** The head of the table. A click on a column sorts by it, and another the other way. */
export function headRow(catalogue, order, sortBy) {
  const column = (selector, label, ...orders) => {
    const at = orders.indexOf(order ?? "");
    const isDescending = at >= 0 && /^(-|longest|findings)/.test(order ?? "");
    const onclick = () => sortBy(orders[(at + 1) % orders.length]);
    return h(
      selector,
      { ariaSort: at < 0 ? null : isDescending ? "descending" : "ascending" },
      h("button", { onclick }, label),
    );
  };
  return h(
    "tr",
    h("td"),
    column("th", "Episode", ""),
    catalogue.dataset.splits.length > 1 && h("th", "Split"),
    column("th", "Task", "task"),
    column("th.figure", "Steps", "shortest", "longest"),
    catalogue.scoreNames.map((name) => column("th.figure", format.scoreName(name), `-${name}`, name)),
    column("th", "Findings", "findings"),
    h("th", "Marks"),
    h("td"),
  );
}
