// The items behind one number, worst first, beside a scatter plot of them.
import { address, link, stepper } from "./address.js";
import { isCancelled } from "./api.js";
import { cardTable, count, directed, h, number, select } from "./dom.js";
import { campaignTrail, OPTIMISTIC, scoreName } from "./ranking.js";
import { scatterPlot } from "./scatter.js";

export async function items(page) {
  const state = page.declare({ path: "", dataset: "", method: "", metric: "", class: undefined });
  page.declare({ page: 0, against: undefined });
  const { path, dataset, method, metric } = state;
  const source = { path, dataset, method, metric, class: state.class };
  const [listed, { datasets }] = await Promise.all([
    page.get("campaign/items", { ...source, page: state.page }),
    page.get("campaign/ranking", { path }),
  ]);
  const { metrics, rows } = datasets.find(({ name }) => name === dataset);
  const to = (item) => address("comparison", { ...source, item });

  const line = ({ item, value, note }) =>
    h("tr", {}, h("th", {}, h("a", { href: to(item) }, item)), h("td.words.bad", {}, note), h("td", {}, number(value)));
  const titles = ["Item", "", directed(metrics.find(({ name }) => name === metric))];
  const head = titles.map((title) => h("th", {}, title));
  const list = cardTable("items", head, listed.items.map(line));
  const [at, pages] = [state.page, Math.ceil(listed.count / listed.page_size)];
  const around = { previous: at ? at - 1 : null, next: at + 1 < pages ? at + 1 : null, position: at + 1, count: pages };
  const steps = stepper(around, (other) => page.link({ page: other }));

  const own = rows.find(({ name }) => name === method);
  const resultsOf = (row) => (state.class === undefined ? Object.keys(row.values) : row.by_class);
  const axes = [
    ...rows.filter((row) => row !== own && resultsOf(row).includes(metric)).map((row) => [row, metric]),
    ...resultsOf(own)
      .filter((name) => name !== metric)
      .map((name) => [own, name]),
  ];
  const names = axes.map(([row, name]) => `${row.name}: ${name}`);
  const plot = scatterPlot(page.signal, (item) => (location.hash = to(item)));
  const show = async (request, { against }) => {
    const name = names.includes(against) ? against : names[0];
    const [{ name: other_method, short }, other_metric] = axes[names.indexOf(name)];
    const [across, up] = [`${short}: ${other_metric}`, `${own.short}: ${metric}`];
    const labels = { across, up, diagonal: other_metric === metric };
    await request.get("campaign/scatter", { ...source, other_method, other_metric }).then(
      (points) => plot.show({ ...points, ...labels }),
      (error) => isCancelled(error) || plot.fail(error),
    );
  };
  if (axes.length) page.follow(["against"], show);
  const choose = (against) => page.set({ against });
  const options = axes.map(([row, name], index) => [names[index], `${row.short}: ${name}`]);
  const choice = h("label.row", {}, "Plot against", select("Plot against", options, state.against, choose));
  const heading = h(
    "div",
    {},
    h("h1.name", {}, scoreName(source, listed)),
    h("p.quiet", {}, `${count(listed.count, "item")}, worst first.`, listed.optimistic && ` ${OPTIMISTIC}`),
  );
  const halves = h("div.halves", {}, list, axes.length > 0 && h("div.scatter.card.stack", {}, choice, plot.elements));
  const element = h("div.page", {}, h("div.row.spread", {}, heading, steps.element), halves);
  return { element, trail: [campaignTrail(path), link(scoreName(source, listed), "items", source)] };
}
