// What is marked, in brief: chips for an episode, and in the top bar the way to the command that applies it all.

import { episodeAddress } from "./address.js";
import { fill, h, icon } from "./dom.js";
import { count, counted } from "./format.js";
import { flagIn, isCut, isDropped, keptRows, withDropToggled } from "./rows.js";

const LINKED_EPISODES = 200;

/** The kinds of mark in an episode's rows. */
export function kindsOf({ columns }, rows) {
  if (isDropped(rows)) return ["dropped"];
  const kept = keptRows(rows);
  const outcomes = kept.map((row) => flagIn(row[columns.success]));
  return [
    outcomes.includes(true) && "success",
    outcomes.includes(false) && "failure",
    kept.length > 1 ? "split" : kept.some(isCut) && "cut",
    kept.some((row) => row.task) && "task",
    kept.some((row) => row[columns.note]) && "note",
  ].filter(Boolean);
}

export function markChips(marks, episode) {
  const rows = marks.rowsOf(episode);
  const textsIn = (column) => rows.flatMap((row) => row[column] ?? []).join("\n");
  const titles = { task: textsIn("task"), note: textsIn(marks.columns.note) };
  return kindsOf(marks, rows).map((kind) => h(`span.badge.is-${kind}`, { title: titles[kind] ?? "" }, kind));
}

export const toggleDrop = (marks, episode) => marks.edit(episode, "drop", withDropToggled);

export function dropButton(marks, episode, signal, withLabel = false) {
  const button = h("button.mark", { title: "Mark to drop (X)", onclick: () => toggleDrop(marks, episode) });
  const label = h("span");
  fill(button, icon("drop"), withLabel && label);
  const show = () => {
    const drops = isDropped(marks.rowsOf(episode));
    button.ariaPressed = drops;
    label.textContent = drops ? "Marked to drop" : "Mark to drop";
  };
  marks.addEventListener("change", show, { signal });
  show();
  return button;
}

function applyDialog({ marks, catalogue }) {
  const command = h("textarea.command", { readOnly: true, rows: 5, ariaLabel: "Command" });
  const [heading, tally, links, notes] = ["h2", ".chips", ".chips", ""].map((selector) => h(selector));
  const closing = new AbortController();
  const close = () => dialog.close();
  const show = () => {
    const episodes = marks.numbers.flatMap((number) => catalogue.find(number) ?? []);
    const kinds = Object.groupBy(
      episodes.flatMap((each) => kindsOf(marks, marks.rowsOf(each))),
      String,
    );
    const hidden = marks.numbers.length - episodes.length;
    const link = (episode) => h("a.chip", { href: episodeAddress(episode), onclick: close }, episode.number);
    fill(heading, `${counted(episodes.length, "episode")} marked`);
    fill(
      tally,
      Object.entries(kinds).map(([kind, all]) => h(`span.badge.is-${kind}`, `${count(all.length)} ${kind}`)),
    );
    fill(
      links,
      h("span.note", "Episodes"),
      episodes.slice(0, LINKED_EPISODES).map(link),
      episodes.length > LINKED_EPISODES && "…",
    );
    fill(
      notes,
      h("p.note", "Saved in ", h("code", marks.file)),
      h(
        "p.note",
        "This command writes a copy of the episodes on view, with the marks applied. The original stays as it is.",
      ),
      hidden > 0 && h("p.note", `It leaves out ${counted(hidden, "marked episode")} that this view does not show.`),
      ["task", "success", "note"].map((kind) => marks.refusals[kind] && h("p.note", marks.refusals[kind])),
    );
    command.value = marks.command;
  };
  const copy = (event) => {
    command.select();
    // The clipboard API is absent outside a secure context, as when another machine is named in the address.
    if (document.execCommand("copy")) event.target.textContent = "Copied";
  };
  const clear = () => (
    marks.clear().then(() => marks.numbers.length || marks.tell("Cleared. U brings them back.", false)),
    close()
  );
  const dialog = h(
    "dialog",
    { onclose: () => (dialog.remove(), closing.abort()) },
    [heading, tally, links, notes, command],
    h(
      "footer",
      h("button", { onclick: clear }, "Clear all"),
      h("button", { onclick: close }, "Close"),
      h("button.primary", { onclick: copy, autofocus: true }, "Copy command"),
    ),
  );
  marks.addEventListener("change", show, { signal: closing.signal });
  show();
  marks.refresh();
  return dialog;
}

export function applyButton(app) {
  const { marks } = app;
  const button = h("button.apply", { onclick: () => document.body.appendChild(applyDialog(app)).showModal() });
  const show = () => {
    button.hidden = marks.numbers.length === 0;
    button.ariaBusy = marks.isSaving;
    button.textContent = `Apply ${count(marks.numbers.length)} marked`;
  };
  for (const type of ["change", "saving"]) marks.addEventListener(type, show);
  show();
  return button;
}

/** A fault stays until it is clicked or another message comes, since it may mean that a mark is lost. */
export function messageLine(marks) {
  const line = h("p.message", { role: "alert", hidden: true, onclick: () => (line.hidden = true) });
  let timer;
  marks.addEventListener("message", ({ detail: { message, isFault } }) => {
    clearTimeout(timer);
    Object.assign(line, { hidden: false, textContent: message, title: "Click to close" });
    line.classList.toggle("is-fault", isFault);
    if (!isFault) timer = setTimeout(() => (line.hidden = true), 2500);
  });
  return line;
}
