import { episodeAddress, listAddress } from "./address.js";
import { h } from "./dom.js";
import { count } from "./format.js";

const LINKED_EPISODES = 12;

function episodeLinks({ code, episodes }) {
  const rest = episodes.length - LINKED_EPISODES;
  return h(
    ".chips",
    h("span.note", episodes.length === 1 ? "Episode" : "Episodes"),
    episodes.slice(0, LINKED_EPISODES).map((episode) => h("a.chip", { href: episodeAddress(episode) }, episode.number)),
    rest > 0 && h("a", { href: listAddress({ only: code }) }, `and ${count(rest)} more`),
  );
}

export function findingItem(finding) {
  return h(
    "li.finding",
    h(`span.badge.${finding.severity}`, finding.severity),
    h(
      "",
      h("p", h("b", finding.code), h("span.note", finding.feature || finding.file)),
      h("p", finding.example && `Episode ${finding.example.number}: `, finding.message),
      finding.repair && h(finding.repair.startsWith("robospool ") ? "code.note" : "p.note", finding.repair),
      finding.episodes.length > 0 && episodeLinks(finding),
    ),
  );
}

/** Says how many episodes have been summarised, unless all have. */
export function summaryNotice(catalogue) {
  const { summaryState, summarised, episodes } = catalogue;
  if (summaryState === "done") return null;
  return h(
    "p.notice",
    h("progress", { value: summarised, max: episodes.length }),
    h(
      "span",
      `Tasks, lengths and ranges are from a sample: ${count(summarised)} of ${count(episodes.length)} episodes.`,
    ),
    summaryState === "resting" && readAllButton(catalogue),
  );
}

export const readAllButton = (catalogue) => h("button", { onclick: () => catalogue.readAll() }, "Read them all");
