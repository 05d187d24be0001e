// The numbers behind an episode's plots, each fetched once.

import { getNumbers } from "./api.js";
import { seriesOf } from "./chart.js";

const STEPS_IN_REQUEST = 1 << 16;
const MOST_OTHERS = 24;

export class EpisodeSeries {
  #request;
  #length;
  #signal;
  #values = new Map();
  #envelopes = new Map();
  /** Envelopes come one at a time, which leaves the browser's connections to the pictures. */
  #lastEnvelope;

  /** `shown` resolves once the first step is on view. */
  constructor(app, episode, length, shown, signal) {
    this.#request = { episode: episode.position };
    this.#length = length;
    this.#signal = signal;
    /** Resolves to the episodes that the envelopes are of. */
    this.others = this.#lastEnvelope = shown.then(() => othersOfTask(app, episode, signal));
  }

  /** A series for each element. */
  of(feature) {
    if (!this.#values.has(feature)) this.#values.set(feature, this.#load(feature));
    return this.#values.get(feature);
  }

  /** For each element the series of its lows and highs, or null. */
  envelopeOf(feature) {
    if (!this.#envelopes.has(feature)) {
      this.#lastEnvelope = this.#lastEnvelope.then(() => this.#loadEnvelope(feature)).catch(() => null);
      this.#envelopes.set(feature, this.#lastEnvelope);
    }
    return this.#envelopes.get(feature);
  }

  async #load({ position: feature, labels }) {
    const values = new Float64Array(this.#length * labels.length);
    for (let first = 0; first < this.#length; first += STEPS_IN_REQUEST) {
      const request = { ...this.#request, feature, first, count: STEPS_IN_REQUEST };
      values.set(await getNumbers("numbers", request, this.#signal), first * labels.length);
    }
    return seriesOf(values, labels.length);
  }

  async #loadEnvelope({ position: feature, labels }) {
    const others = (await this.others).map(({ position }) => position);
    if (others.length === 0) return null;
    const bounds = seriesOf(await getNumbers("envelope", { feature, others }, this.#signal), 2 * labels.length);
    return labels.map((_, i) => bounds.slice(2 * i, 2 * i + 2));
  }
}

/** An even choice of the episodes that begin with the same task, once enough are known. One alone makes no envelope. */
function othersOfTask({ catalogue }, episode, signal) {
  return new Promise((resolve) => {
    const look = () => {
      if (episode.tasks === null || !catalogue.mayReadAll) return;
      const isOther = ({ number, tasks, fault }) =>
        number !== episode.number && tasks !== null && !fault && tasks[0] === episode.tasks[0];
      const all = catalogue.episodes.filter(isOther);
      if (all.length < MOST_OTHERS && catalogue.summaryState !== "done") return;
      const count = all.length < 2 ? 0 : Math.min(all.length, MOST_OTHERS);
      catalogue.removeEventListener("change", look);
      resolve(Array.from({ length: count }, (_, i) => all[Math.floor((i * all.length) / count)]));
    };
    catalogue.addEventListener("change", look, { signal });
    catalogue.prefer([episode]);
    look();
  });
}
