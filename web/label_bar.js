// Marking an episode while watching it. Labels go to the piece under the cursor.

import { fill, h, icon } from "./dom.js";
import { CUTS, flagIn, pieceAt, piecesOf, withCell, withPieces } from "./rows.js";

const SUGGESTED_TASKS = 200;

export class LabelBar {
  #marks;
  #episode;
  #dataset;
  #player = null;
  #outcomes;
  #fields;
  #cuts;
  #piece = h("span.note.piece");

  constructor({ marks, catalogue }, episode, signal) {
    this.#marks = marks;
    this.#episode = episode;
    this.#dataset = catalogue.dataset;
    /** By key. */
    this.keys = {};
    const button = (key, name, label, title, onclick) => {
      this.keys[key] = onclick;
      const properties = { title: `${title} (${key.toUpperCase()})`, ariaLabel: label, onclick };
      return h(`button.is-${name}`, properties, icon(name), h("span", label), h("kbd", key.toUpperCase()));
    };
    const cut = (name) => () => this.#cut(CUTS[name]);
    this.#outcomes = new Map([
      [true, button("y", "success", "Success", "It succeeds", () => this.#judge(true))],
      [false, button("f", "failure", "Failure", "It fails", () => this.#judge(false))],
    ]);
    this.#fields = { task: this.#field("task", "t", "Task", signal), note: this.#field("note", "c", "Note", signal) };
    this.#cuts = [
      button("i", "in", "In", "Begin with this step", cut("begin")),
      button("o", "out", "Out", "End with this step", cut("end")),
      button("s", "split", "Split", "Split before this step, or join there", cut("split")),
      button("d", "remove", "Remove", "Remove this piece", cut("remove")),
    ];
    const undo = h(
      "button",
      { title: "Undo (U)", ariaLabel: "Undo", onclick: () => marks.undo() },
      icon("undo"),
      h("kbd", "U"),
    );

    const suggestions = h("datalist", { id: "tasks" });
    this.#fields.task.setAttribute("list", suggestions.id);
    this.#fields.task.addEventListener("focus", () => {
      const marked = marks.numbers.flatMap((number) => marks.rowsOf({ number }).flatMap(({ task }) => task ?? []));
      const tasks = [...new Set([...marked, ...catalogue.tasks.slice(0, SUGGESTED_TASKS)])].slice(0, SUGGESTED_TASKS);
      fill(
        suggestions,
        tasks.map((value) => h("option", { value })),
      );
    });
    const groups = [[...this.#outcomes.values()], Object.values(this.#fields), [...this.#cuts, undo]];
    this.element = h(
      ".labels",
      this.#piece,
      groups.map((group) => h("", group)),
      suggestions,
    );
    for (const type of ["change", "saving"]) marks.addEventListener(type, () => this.#show(), { signal });
    this.#show();
  }

  /** Before there is a player, labels go to the first piece. */
  follow(player) {
    this.#player = player;
    player.addEventListener("change", () => this.#show());
  }

  /** The pieces in the steps on view. None where those are not the stored steps. */
  get pieces() {
    return this.#dataset.has_stored_steps ? piecesOf(this.#marks.rowsOf(this.#episode), this.#steps) : [];
  }

  get #steps() {
    return {
      length: this.#player ? this.#player.last + 1 : (this.#episode.length ?? Infinity),
      fps: this.#dataset.fps,
    };
  }

  /** Null where it cannot tell the piece. */
  get #step() {
    return this.#dataset.has_stored_steps ? (this.#player?.wanted ?? 0) : null;
  }

  #cell(rows, step, kind) {
    return pieceAt(piecesOf(rows, this.#steps), step ?? 0).row[this.#marks.columns[kind] ?? kind];
  }

  #label(kind, step, textFrom) {
    this.#marks.edit(this.#episode, kind, (rows) =>
      withCell(rows, this.#steps, step, this.#marks.columns[kind] ?? kind, textFrom(this.#cell(rows, step, kind))),
    );
  }

  #judge(outcome) {
    this.#label("success", this.#step, (cell) => (flagIn(cell) === outcome ? "" : `${outcome}`));
  }

  #cut(edit) {
    if (!this.#player) return this.#marks.tell("Not saved: no step is on view yet.");
    const [step, steps] = [this.#player.wanted, this.#steps];
    this.#marks.edit(this.#episode, "cut", (rows) =>
      withPieces(rows, steps, (pieces) => edit(pieces, step, steps.length)),
    );
  }

  /** Enter, or leaving it in any other way, saves the text. Escape puts the old one back. */
  #field(kind, key, label, signal) {
    let opened = null;
    const save = () => {
      const [was, text] = [opened, input.value.trim()];
      opened = null;
      if (was?.isChanged) this.#label(kind, was.step, () => text);
      this.#show();
    };
    const input = h("input", {
      type: "text",
      placeholder: `${label} (${key.toUpperCase()})`,
      ariaLabel: label,
      autocomplete: "off",
      onfocus: () => {
        this.#player?.pause();
        opened = { step: this.#step, isChanged: false };
        input.select();
      },
      oninput: () => opened && (opened.isChanged = true),
      onblur: save,
      onkeydown: (event) => {
        if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
        if (event.key === "Escape") opened = null;
        input.blur();
      },
    });
    signal.addEventListener("abort", save);
    this.keys[key] = () => input.focus();
    return input;
  }

  #show() {
    const { refusals } = this.#marks;
    const [rows, step, pieces] = [this.#marks.rowsOf(this.#episode), this.#step, this.pieces];
    for (const [outcome, button] of this.#outcomes) {
      button.ariaPressed = flagIn(this.#cell(rows, step, "success")) === outcome;
      button.classList.toggle("refused", !!(refusals.all ?? refusals.success));
    }
    for (const [kind, input] of Object.entries(this.#fields)) {
      input.classList.toggle("refused", !!(refusals.all ?? refusals[kind]));
      if (input !== document.activeElement && !this.#marks.isSaving) input.value = this.#cell(rows, step, kind) ?? "";
    }
    for (const button of this.#cuts) button.classList.toggle("refused", !!(refusals.all ?? refusals.cut));
    const text = pieces.length > 1 ? `Piece ${pieces.indexOf(pieceAt(pieces, step)) + 1} of ${pieces.length}` : "";
    if (this.#piece.textContent !== text) this.#piece.textContent = text;
  }
}
