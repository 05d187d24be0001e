import { currentAddress, listAddress } from "./address.js";
import { getJson } from "./api.js";
import { Catalogue } from "./catalogue.js";
import { fault, fill, h } from "./dom.js";
import { episodePage } from "./episode.js";
import { listenToKeys } from "./keys.js";
import { listPage } from "./list.js";
import { applyButton, messageLine } from "./mark_summary.js";
import { Marks } from "./marks.js";
import { overviewPage } from "./overview.js";

const main = document.getElementById("page");

function start(dataset) {
  const catalogue = new Catalogue(dataset);
  // What outlasts a page. The list's filter and order also decide which episode comes next.
  const app = { catalogue, marks: new Marks(), listParameters: {}, speed: 1 };
  const tabs = [h("a", { href: "#/" }, "Overview"), h("a", "Episodes")];
  const name = h("span.dataset-name", { title: dataset.path }, dataset.name);
  document.getElementById("bar").append(name, h("nav", tabs), applyButton(app));
  document.body.append(messageLine(app.marks));
  const undo = ({ shiftKey }) => (shiftKey ? app.marks.redo() : app.marks.undo());
  listenToKeys({ u: undo, "Control+z": undo });

  let leaving = new AbortController();
  const show = () => {
    leaving.abort();
    leaving = new AbortController();
    const address = currentAddress();
    const page =
      new Map([
        ["episodes", listPage],
        ["episode", episodePage],
      ]).get(address.page) ?? overviewPage;
    document.title = `${page === episodePage ? `Episode ${address.number} · ` : ""}${dataset.name} · robospool`;
    fill(main, page(app, address, leaving.signal));
    tabs[1].href = listAddress(app.listParameters);
    tabs.forEach((tab, i) => (tab.ariaCurrent = i === +(page !== overviewPage) ? "page" : null));
    scrollTo(0, 0);
  };
  addEventListener("hashchange", show);
  show();
}

getJson("dataset").then(start, (error) => fill(main, fault(error.message)));
