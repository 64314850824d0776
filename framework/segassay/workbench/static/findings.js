// Why a campaign's scores are low. Each finding leads to its examples, and each suspect truth to its correction.
import { link } from "./address.js";
import { isCancelled } from "./api.js";
import { cardTable, fill, h, number, section } from "./dom.js";
import { campaignTrail } from "./ranking.js";

export async function findings(page) {
  const { path } = page.declare({ path: "" });
  const { datasets, advice } = await page.get("campaign/findings", { path });
  const heading = h("div", {}, h("h1", {}, "Findings"), h("p.quiet", {}, advice));
  const sections = datasets.map(({ name: dataset, groups, tables, warnings, can_have_suspects }) => {
    const on = dataset ? ` on ${dataset}` : "";
    const line = ({ text, detail, examples, method, metric, view }) => {
      const example = (item) => link(item, "comparison", { path, dataset, method, metric, item, view });
      const links = examples.map((item, index) => [index > 0 && ", ", example(item)]);
      return h("li", {}, h("strong", {}, text), ` ${detail}`, h("div.quiet", {}, "Examples: ", links));
    };
    return [
      groups.map((group) => section(group.title + on, h("ul.findings.card.stack", {}, group.findings.map(line)))),
      warnings.map((warning) => h("p.bad", {}, warning)),
      can_have_suspects && section(`Suspect truths${on}`, suspects(page, dataset)),
      tables.map((each) => {
        const content = [table(each.header, each.rows, each.text_columns), h("p.quiet", {}, each.caption)];
        return each.folded
          ? h("details", {}, h("summary", {}, each.folded), content)
          : section(`Cost of each kind${on}`, content);
      }),
    ];
  });
  return { element: h("div.page", {}, heading, sections), trail: [campaignTrail(path), h("span", {}, "Findings")] };
}

function table(header, rows, textColumns) {
  const cells = (tag, row) => row.map((cell, index) => h(index < textColumns ? `${tag}.words` : tag, {}, cell));
  const lines = rows.map((row) => h("tr", {}, cells("td", row)));
  return cardTable("costs", cells("th", header), lines);
}

/** The search reads many masks, so the rest of the page does not wait for it. */
function suspects(page, dataset) {
  const { path } = page.state;
  const body = h("div.stack", {}, h("p.quiet", { role: "status" }, "Comparing the methods with each other…"));
  const show = ({ items, caption, method, metric }) => {
    const row = ({ item, agreement, score, truth }) => [
      link(item, "comparison", { path, dataset, method, metric, item }),
      number(agreement),
      number(score),
      truth && link("Correct", "annotate", { campaign: path, dataset, method, metric, item, mask: truth }),
    ];
    const header = ["Item", "Against each other", "Against the truth", ""];
    const list = items.length ? table(header, items.map(row), 1) : h("p", {}, "No truth is suspect.");
    fill(body, list, h("p.quiet", {}, caption));
  };
  const fail = (error) => isCancelled(error) || fill(body, h("p.bad", {}, error.message));
  page.get("campaign/suspects", { path, dataset }).then(show, fail);
  return body;
}
