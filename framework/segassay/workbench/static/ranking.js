// A campaign's methods against its metrics. Each number leads to the items behind it.
import { address, link, trail } from "./address.js";
import { button, count, directed, h, number } from "./dom.js";

export const campaignTrail = (path) => trail(path, (name) => link(name, "ranking", { path }));

export async function ranking(page) {
  const { path, by } = page.declare({ path: "", by: undefined });
  const { datasets } = await page.get("campaign/ranking", { path });
  const advice =
    "Click a number to list its items, worst first, or a metric to rank by it. ± is half the 95% interval.";
  const heading = h("div", {}, h("h1", {}, "Ranking"), h("p.quiet", {}, advice));
  return {
    element: h(
      "div.page",
      {},
      heading,
      datasets.map((each) => table(path, each, by)),
    ),
    trail: trail(path),
  };
}

function table(path, { name: dataset, count: size, metrics, rows }, by) {
  const leading = metrics.find(({ name }) => name === by) ?? metrics.find(({ ranks }) => ranks) ?? metrics[0];
  const merit = ({ values }, { name, better }) => {
    const value = values[name] ?? NaN;
    return { higher: value, lower: -value, "near zero": -Math.abs(value) }[better] ?? NaN;
  };
  const order = (row) => (Number.isNaN(merit(row, leading)) ? -Number.MAX_VALUE : merit(row, leading));
  const sorted = rows.toSorted((one, other) => one.baseline - other.baseline || order(other) - order(one));
  const methods = rows.filter((row) => !row.baseline);

  const title = (metric) => {
    const rank = () => (location.hash = address("ranking", { path, by: metric.name }));
    return h("th", {}, button(directed(metric), rank, { title: metric.description, ariaPressed: metric === leading }));
  };
  const cell = (row, metric) => {
    if (!(metric.name in row.values)) return h("td");
    const [low, high] = row.intervals[metric.name];
    const href = address("items", { path, dataset, method: row.name, metric: metric.name });
    const spread = low != null && high != null && h("span.quiet", {}, `± ${number((high - low) / 2)}`);
    const anchor = h("a", { href }, number(row.values[metric.name]), spread);
    const unbeaten = !row.baseline && !methods.some((other) => merit(other, metric) > merit(row, metric));
    anchor.classList.toggle("best", unbeaten && !Number.isNaN(merit(row, metric)));
    return h("td", {}, anchor);
  };
  const line = (row) => {
    const name = h("th", {}, row.name, row.failures > 0 && h("span.bad", {}, ` · ${row.failures} failed`));
    return h(
      row.baseline ? "tr.baseline" : "tr",
      {},
      name,
      metrics.map((metric) => cell(row, metric)),
    );
  };
  const head = h("thead", {}, h("tr", {}, h("th", {}, "Method"), metrics.map(title)));
  const swept = rows.filter((row) => row.optimistic).map((row) => row.name);
  const caveat =
    swept.length > 0 && h("p.quiet", {}, `Chosen on these same items, and so optimistic: ${swept.join(", ")}.`);
  const caption = h("h2", {}, [dataset, count(size, "item")].filter(Boolean).join(" · "));
  return h(
    "section.stack",
    {},
    caption,
    h("div.card", {}, h("table.ranking", {}, head, h("tbody", {}, sorted.map(line)))),
    caveat,
  );
}
