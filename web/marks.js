// The marks, which the server keeps in an edit list. Nothing is shown as marked before it is saved.

import { getJson, postJson } from "./api.js";

const UNDO_DEPTH = 500;

const sameRows = (a, b) => {
  const plain = (rows) => JSON.stringify(rows.map((row) => Object.entries(row).sort()));
  return plain(a) === plain(b);
};

/**
 * It has the members of Marks::report() in src/viewer/marks.h. It fires "change", "saving" when
 * isSaving may have changed, and "message" with a `detail`.
 */
export class Marks extends EventTarget {
  columns = {};
  refusals = {};

  #rows = new Map();
  /** Each entry is a list of changes that were saved together. It outlasts a reload of the tab. */
  #history = { undo: [], redo: [] };
  #queue = Promise.resolve();
  #waiting = 0;
  #otherTabs = new BroadcastChannel("marks");

  constructor() {
    super();
    this.#otherTabs.onmessage = () => this.refresh();
    addEventListener("focus", () => this.refresh());
    addEventListener("beforeunload", (event) => this.isSaving && event.preventDefault());
    this.refresh().then(() => {
      this.#history = JSON.parse(sessionStorage.getItem(this.#historyKey)) ?? this.#history;
      if (this.notice) this.tell(this.notice);
    });
  }

  get isSaving() {
    return this.#waiting > 0;
  }

  /** Of all marked episodes, on view or not. */
  get numbers() {
    return [...this.#rows.keys()];
  }

  rowsOf({ number }) {
    return this.#rows.get(number) ?? [];
  }

  refresh() {
    return this.#inTurn(async () => this.#take(await getJson("marks")));
  }

  /** Saves what `edit` makes of the episode's rows. `kind` is a key of `refusals`. */
  edit(episode, kind, edit) {
    return this.#saveInTurn(async () => {
      const refusal = this.refusals.all ?? this.refusals[kind];
      if (refusal) return this.tell(refusal);
      const before = this.rowsOf(episode);
      const after = edit(before);
      if (!sameRows(before, after)) await this.#saveNew([{ episode: episode.number, before, after }]);
    });
  }

  clear() {
    return this.#saveInTurn(() =>
      this.#saveNew([...this.#rows].map(([episode, before]) => ({ episode, before, after: [] }))),
    );
  }

  undo() {
    return this.#revert("undo", "redo", "Undone");
  }

  redo() {
    return this.#revert("redo", "undo", "Redone");
  }

  tell(message, isFault = true) {
    this.dispatchEvent(new CustomEvent("message", { detail: { message, isFault } }));
  }

  get #historyKey() {
    return `robospool history 1 ${this.file} ${location.pathname}`;
  }

  #revert(from, to, word) {
    return this.#saveInTurn(async () => {
      const changes = this.#history[from].at(-1);
      if (!changes) return this.tell(`There is nothing to ${from}.`, false);
      const saved = await this.#save(
        changes.map(({ episode, before, after }) => ({ episode, before: after, after: before })),
      );
      this.#history[from].pop();
      if (saved) this.#history[to].push(saved);
      if (saved)
        this.tell(
          `${word} in ${saved.length === 1 ? `episode ${saved[0].episode}` : `${saved.length} episodes`}.`,
          false,
        );
      this.#keepHistory();
    });
  }

  async #saveNew(changes) {
    const saved = await this.#save(changes);
    if (!saved) return;
    this.#history = { undo: [...this.#history.undo.slice(-UNDO_DEPTH), saved], redo: [] };
    this.#keepHistory();
  }

  /** The changes as the file has them, or null if another tab or program was first. */
  async #save(changes) {
    const report = await postJson("marks", changes);
    this.#take(report);
    if (!report.is_saved) {
      this.tell("Not saved: this episode's marks were changed elsewhere. They are now shown as they are.");
      return null;
    }
    this.#otherTabs.postMessage(null);
    return changes.map((change) => ({ ...change, after: this.rowsOf({ number: change.episode }) }));
  }

  #keepHistory() {
    try {
      sessionStorage.setItem(this.#historyKey, JSON.stringify(this.#history));
    } catch {
      // It is too long to keep, and so lasts as long as the page.
    }
  }

  #take({ episodes, file, command, columns, refusals, notice }) {
    Object.assign(this, { file, command, columns, refusals, notice });
    this.#rows = new Map(episodes);
    this.dispatchEvent(new Event("change"));
  }

  async #saveInTurn(work) {
    ++this.#waiting;
    this.dispatchEvent(new Event("saving"));
    await this.#inTurn(work, "Not saved: ");
    --this.#waiting;
    this.dispatchEvent(new Event("saving"));
  }

  /** Each edit sees the outcome of the one before, however fast the keys come. */
  #inTurn(work, failure = "") {
    return (this.#queue = this.#queue.then(work).catch((error) => this.tell(failure + error.message)));
  }
}
