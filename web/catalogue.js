// What is known of the whole dataset. It grows as the server summarises and checks episodes, and then fires "change".

import { getJson, getNumbers } from "./api.js";

export class Catalogue extends EventTarget {
  tasks = [];
  ranges = {};
  findings = [];
  summarised = 0;
  /** Each is "running", "resting" (until readAll) or "done". */
  summaryState = "running";
  checkState = "running";
  /** It also rests until wantScores. */
  scoreState = "resting";
  scoreNames = [];
  scoreFault = "";

  #byNumber = new Map();
  #findingsDigest = "";
  #preferred = [];
  #readsAll = false;
  #wantsScores = false;
  #scores = [];
  #settled = {};
  #wake = () => {};

  constructor(dataset) {
    super();
    this.dataset = dataset;
    this.features = dataset.features.map((feature, position) => ({ ...feature, position }));
    // RLDS keeps its features in no order.
    const byName = (a, b) => a.name.localeCompare(b.name, "en", { numeric: true });
    this.listed = dataset.format.startsWith("rlds") ? this.features.toSorted(byName) : this.features;
    const splits = dataset.splits.flatMap(({ name, episodes }) => Array(episodes).fill(name));
    this.episodes = dataset.numbers.map((number, position) => ({
      position,
      number,
      split: splits[position],
      length: dataset.lengths?.[position] ?? null,
      tasks: null,
      fault: "",
      findings: [],
      sights: [],
    }));
    for (const episode of this.episodes.toReversed()) this.#byNumber.set(episode.number, episode);
    this.#follow();
  }

  find(number) {
    return this.#byNumber.get(number);
  }

  shownAs(display) {
    if (display === "plot") return this.dataset.plots.map((position) => this.features[position]);
    return this.listed.filter((feature) => feature.display === display);
  }

  /** "error", "warning" or "". */
  severityOf(episode) {
    if (episode.fault || episode.findings.some(({ severity }) => severity === "error")) return "error";
    return episode.findings.length || episode.sights.length ? "warning" : "";
  }

  /** Flags what a thumbnail has shown to be amiss. */
  noteSight(episode, sight) {
    if (episode.sights.includes(sight)) return;
    episode.sights.push(sight);
    this.dispatchEvent(new Event("change"));
  }

  /** Null unless it is known. */
  score({ position }, name) {
    const column = this.scoreNames.indexOf(name);
    const value = column < 0 ? NaN : this.#scores[position * (this.scoreNames.length + 1) + column];
    return Number.isFinite(value) ? value : null;
  }

  nearestTo({ position }) {
    return this.episodes[this.#scores[(position + 1) * (this.scoreNames.length + 1) - 1]];
  }

  wantScores() {
    if (!this.#wantsScores) this.#wake();
    this.#wantsScores = true;
  }

  /** Whether episodes that are not on view may be read. From a URL that takes the user's word. */
  get mayReadAll() {
    return this.dataset.is_local || this.#readsAll;
  }

  /** Resolves to the roles of each plotted feature's elements, by position, or to none. */
  evidentRoles() {
    return this.#askOnce("roles");
  }

  /** Resolves to a log's topics by name, or to none. */
  topics() {
    return this.#askOnce("topics");
  }

  async #askOnce(route) {
    return this.mayReadAll ? (this.#settled[route] ??= getJson(route).catch(() => ({}))) : {};
  }

  /** Has the server summarise these episodes next. */
  prefer(episodes) {
    this.#preferred = episodes.filter(({ tasks }) => tasks === null).map(({ position }) => position);
    if (this.#preferred.length) this.#wake();
  }

  readAll() {
    this.#readsAll = true;
    this.#wake();
  }

  async #follow() {
    for (let pause = 100; ; pause = Math.min(1.5 * pause, 2000)) {
      const woken = new Promise((resolve) => (this.#wake = resolve));
      try {
        await Promise.all([this.#askSummaries(), this.#askCheck(), this.#askScores()]);
      } catch {
        return; // The server has gone. Whatever the user tries next says so.
      }
      this.dispatchEvent(new Event("change"));
      if ([this.summaryState, this.checkState, this.scoreState].includes("running")) setTimeout(this.#wake, pause);
      await woken;
    }
  }

  async #askSummaries() {
    if (this.summaryState === "done") return;
    const known = { episodes: this.summarised, tasks: this.tasks.length };
    const report = await getJson("summaries", { ...known, prefer: this.#preferred.splice(0), all: +this.#readsAll });
    this.tasks = this.tasks.concat(report.tasks);
    for (const [position, length, tasks, fault] of report.episodes) {
      const episode = this.episodes[position];
      Object.assign(episode, { length: length ?? episode.length, tasks, fault });
    }
    this.summarised += report.episodes.length;
    this.ranges = report.ranges;
    this.summaryState = report.state;
  }

  async #askScores() {
    if (this.scoreState === "done") return;
    const { state, names, fault } = await getJson("scores", { start: +(this.#wantsScores && this.mayReadAll) });
    if (state === "done") this.#scores = await getNumbers("score-values");
    Object.assign(this, { scoreState: state, scoreNames: names, scoreFault: fault });
  }

  async #askCheck() {
    if (this.checkState === "done") return;
    const report = await getJson("findings", { known: this.#findingsDigest, all: +this.#readsAll });
    this.checkState = report.state;
    this.#findingsDigest = report.digest;
    if (!report.findings) return;
    for (const episode of this.findings.flatMap(({ episodes }) => episodes)) episode.findings = [];
    this.findings = report.findings.map((finding) => ({
      ...finding,
      example: this.episodes[finding.example],
      episodes: finding.episodes.map((position) => this.episodes[position]),
    }));
    for (const finding of this.findings) {
      // A warning about every episode is about the dataset, and would drown the flags that tell episodes apart.
      const isGeneral = finding.severity === "warning" && finding.episodes.length === this.episodes.length;
      if (!isGeneral || this.episodes.length === 1)
        for (const episode of finding.episodes) episode.findings.push(finding);
    }
  }
}
