/* Where in the GUI the evidence is: for a command that advice names, and for a table's cell. */
import { backend } from "../data/backend";
import type { Parameters, Place } from "../data/place";
import type { Grouping, Result } from "../data/result";
import { readCondition } from "../filter/conditions";
import type { Table } from "./items";

interface Evidence {
  label: string;
  step: Parameters;
}

const REPORTS = new Map<string, { title: string; view: string; metric?: string }>([
  ["hotspots", { title: "Bottom-up", view: "bottom-up" }],
  ["callstacks", { title: "Bottom-up", view: "bottom-up" }],
  ["critical-path", { title: "Bottom-up", view: "bottom-up", metric: "Critical Time" }],
  ["top-down", { title: "Top-down", view: "top-down" }],
  ["timeline", { title: "Platform", view: "platform" }],
]);

/** As a shell splits what the summary quotes. */
function wordsOf(command: string): string[] {
  return (command.match(/(?:'[^']*'|\\.|[^\s'\\])+/g) ?? []).map((word) =>
    word.replace(/'([^']*)'|\\(.)/g, "$1$2"),
  );
}

/** The view that shows what an `attune report` command prints, if there is one. */
export function evidenceOfCommand(
  command: string,
  result: Result,
  place: Place,
): Evidence | undefined {
  const [program, action, name = "", ...rest] = wordsOf(command);
  const report = REPORTS.get(name);
  if (program !== "attune" || action !== "report" || !report) return undefined;
  const values = (option: string) => rest.filter((_, i) => rest[i - 1] === option);

  const metric = values("-sort-desc")[0] ?? values("-column")[0] ?? report.metric;
  const objects = values("-source-object");
  if (objects[0]) {
    const label = `Source of ${objects[0].slice(objects[0].indexOf("=") + 1)}`;
    return { label, step: { view: "source", "source-object": objects, metric } };
  }
  const [groups] = values("-group-by");
  /* An exported file cannot filter. */
  const filters = backend.contents ? [] : values("-filter");
  const titleOf = (group: string) => result.groupings.find((one) => one.name === group)?.title;
  const by = groups?.split(",").map(titleOf).join(" / ") ?? metric;
  return {
    label: [report.title, by && `by ${by}`, filters[0] && `for ${readCondition(filters[0]).value}`]
      .filter(Boolean)
      .join(" "),
    step: {
      view: report.view,
      "group-by":
        groups ??
        (report.view === "bottom-up" && result.levels !== "function" ? "function" : undefined),
      metric,
      filter: [...new Set([...place.list("filter"), ...filters])],
    },
  };
}

function groupingOf(title: string | undefined, result: Result): Grouping | undefined {
  return result.groupings.find((grouping) => grouping.title === title);
}

/** The first of the result's metrics that the table has. */
function metricOf({ columns }: Table, { metrics }: Result): string | undefined {
  return columns.find(({ title }) => metrics.some((metric) => metric.title === title))?.title;
}

/** All the rows of which a table has the first few. */
export function evidenceOfTable(table: Table, result: Result): Evidence | undefined {
  const grouping = groupingOf(table.columns[0]?.title, result);
  return (
    grouping && {
      label: "Bottom-up",
      step: { view: "bottom-up", "group-by": grouping.name, metric: metricOf(table, result) },
    }
  );
}

/** A function leads to its source, and anything else to the functions that it holds. */
export function evidenceOfCell(
  table: Table,
  at: { row: number; column: number },
  result: Result,
  place: Place,
): Evidence | undefined {
  const cells = table.rows[at.row]?.cells ?? [];
  const [column, name] = [table.columns[at.column], cells[at.column]];
  if (!column?.isKey || typeof name !== "string" || name.startsWith("[")) return undefined;
  const [grouping, metric] = [groupingOf(column.title, result), metricOf(table, result)];
  /* In a comparison, this result may lack the function. */
  const hasSource = column.unit === "symbol" && !place.get("baseline");
  if (hasSource && (!grouping || grouping.isOfFrames)) {
    const module = cells[table.columns.findIndex(({ title }) => title === "Module")];
    const objects = [`function=${name}`, ...(module ? [`module=${module}`] : [])];
    /* The table's amounts are those of the code that waited, of which a blocker has none. */
    const isBlocker = column.title === "Blocker";
    return {
      label: `Source of ${name}`,
      step: { view: "source", "source-object": objects, metric: isBlocker ? undefined : metric },
    };
  }
  /* An exported file cannot filter, and the table has its own link to all rows. */
  if (backend.contents) return undefined;
  return (
    grouping && {
      label: `Bottom-up, filtered to ${name}`,
      step: {
        view: "bottom-up",
        metric,
        "group-by": [...new Set([grouping.name, "function"])].join(),
        filter: [...place.list("filter"), `${grouping.name}=${name}`],
      },
    }
  );
}
