// A campaign's methods against its metrics, and its classes. Each number leads to the items behind it.
import { address, link, trail } from "./address.js";
import { isCancelled } from "./api.js";
import { button, cardTable, count, directed, fill, h, number, section, select } from "./dom.js";

const ADVICE = "Click a number to list its items, worst first, or a metric to sort by it. Below is its 95% interval.";
export const OPTIMISTIC = "* Optimistic: a variant, level or annotator was picked on these same items.";

export const campaignTrail = (path) => trail(path, (name) => link(name, "ranking", { path }));

/** Such as "unet: dice of liver". */
export const scoreName = ({ method, metric }, { class_name, optimistic }) =>
  `${method}: ${metric}${class_name ? ` of ${class_name}` : ""}${optimistic ? " *" : ""}`;

export async function ranking(page) {
  const { path } = page.declare({ path: "", by: undefined, classes: undefined });
  const { datasets, has_leaderboard } = await page.get("campaign/ranking", { path });
  const heading = h("div", {}, h("h1", {}, "Ranking"), h("p.quiet", {}, ADVICE));
  const sections = datasets.map((dataset) => [methodTable(page, dataset), classTable(page, dataset)]);
  const board = has_leaderboard && (await leaderboard(page));
  await page.settled();
  const actions = h("a.button", { href: address("findings", { path }) }, "Findings");
  return { element: h("div.page", {}, heading, board, sections), trail: trail(path), actions };
}

/** A value turned so that higher is better, or NaN. */
function merit(value, better) {
  return { higher: value ?? NaN, lower: -(value ?? NaN), "near zero": -Math.abs(value ?? NaN) }[better] ?? NaN;
}

/** Lets a name such as "boundary_f.ods_precision" wrap between its words. */
const breakable = (name) => name.split(/(?<=[_.:,@])(?=\D)/).map((word) => [word, h("wbr")]);

/** A campaign that states its own rules is ranked by them first, as in its report. */
async function leaderboard(page) {
  try {
    const { caption, header, rows } = await page.get("campaign/leaderboard", { path: page.state.path });
    const cells = (tag, texts) => texts.map((text) => h(tag, {}, text));
    const lines = rows.map((row) => h("tr", {}, cells("td", row)));
    const board = cardTable("leaderboard", cells("th", header.map(breakable)), lines);
    return section("Leaderboard", board, h("p.quiet", {}, caption));
  } catch (error) {
    return section("Leaderboard", h("p.bad", {}, error.message));
  }
}

/** The server gives the rows in the campaign's own order, which holds until a metric is clicked. */
function methodTable(page, { name: dataset, count: size, metrics, rows, warning }) {
  const { path, by } = page.state;
  const methods = rows.filter((row) => !row.baseline);
  const chosen = metrics.find(({ name }) => name === by);
  const rankedBy = [...new Set(methods.map((row) => row.ranked_by))];
  const order = (row) => {
    const found = merit(row.values[chosen.name], chosen.better);
    return Number.isNaN(found) ? -Number.MAX_VALUE : found;
  };
  const compare = (one, other) => one.baseline - other.baseline || order(other) - order(one);
  const sorted = chosen ? rows.toSorted(compare) : rows;

  const title = (metric) => {
    const sort = () => (location.hash = page.link({ by: metric.name }));
    const ariaPressed = chosen ? metric === chosen : rankedBy.includes(metric.name);
    return h("th", {}, button(breakable(directed(metric)), sort, { title: metric.description, ariaPressed }));
  };
  const cell = (row, { name, better }) => {
    if (!(name in row.values)) return h("td");
    const [low, high] = row.intervals[name];
    const href = address("items", { path, dataset, method: row.name, metric: name });
    const interval = low != null && high != null && h("span.quiet", {}, `[${number(low)}, ${number(high)}]`);
    const anchor = h("a", { href }, number(row.values[name]), row.optimistic.includes(name) && " *", interval);
    const own = merit(row.values[name], better);
    const beaten = methods.some((other) => merit(other.values[name], better) > own);
    anchor.classList.toggle("best", !row.baseline && !beaten && !Number.isNaN(own));
    return h("td", {}, anchor);
  };
  const line = (row) => {
    const failures = row.failures > 0 && h("span.bad", {}, ` · ${row.failures} failed`);
    const cells = [h("td.rank.quiet", {}, row.rank && String(row.rank)), metrics.map((metric) => cell(row, metric))];
    return h(row.baseline ? "tr.baseline" : "tr", {}, h("th", {}, row.name, failures), cells);
  };
  const caption = [dataset, count(size, "item")].filter(Boolean).join(" · ");
  return h(
    "section.stack",
    {},
    h("div.row", {}, h("h2", {}, caption), h("span.quiet", {}, `Ranked by ${rankedBy.join(" and ")}`)),
    cardTable("ranking", [h("th", {}, "Method"), h("th", {}, "Rank"), metrics.map(title)], sorted.map(line)),
    rows.some((row) => row.optimistic.length) && h("p.quiet", {}, OPTIMISTIC),
    warning !== "" && h("p.bad", {}, warning),
  );
}

/** Each class against each method, for one metric. */
function classTable(page, { name: dataset, metrics, rows }) {
  const offered = metrics.filter(({ name }) => rows.some((row) => !row.baseline && row.by_class.includes(name)));
  if (!offered.length) return null;
  const named = (wanted) => offered.find(({ name }) => name === wanted);
  const current = () => named(page.state.classes) ?? named(page.state.by ?? rows[0].ranked_by) ?? offered[0];
  const { path } = page.state;
  const body = h("div");
  page.follow(["classes"], async (request) => {
    const { name: metric, better } = current();
    try {
      const found = await request.get("campaign/classes", { path, dataset, metric });
      const methods = rows.filter((row) => !row.baseline && found.methods.includes(row.name));
      const line = ({ key, name, values }) => {
        const rivals = methods.map((row) => merit(values[row.name], better)).filter(Number.isFinite);
        const best = Math.max(...rivals);
        const cell = ({ name: method }) => {
          const href = address("items", { path, dataset, method, metric, class: key });
          const className = rivals.length > 1 && merit(values[method], better) === best ? "best" : null;
          return h("td", {}, method in values && h("a", { href, className }, number(values[method])));
        };
        return h("tr", {}, h("th", {}, name), methods.map(cell));
      };
      const titles = methods.map((row) => h("th", {}, row.name, row.optimistic.includes(metric) && " *"));
      fill(body, cardTable("classes", [h("th", {}, "Class"), titles], found.classes.map(line)));
    } catch (error) {
      if (!isCancelled(error)) fill(body, h("p.bad", {}, error.message));
    }
  });
  const options = offered.map((metric) => [metric.name, directed(metric)]);
  const choice = select("Metric of the classes", options, current().name, (classes) => page.set({ classes }));
  const title = h("h2", {}, dataset ? `Classes of ${dataset}` : "Classes");
  return h("section.stack", {}, h("div.row", {}, title, choice), body);
}
