/* What can be done with a row. */
import { formatCell } from "../data/format";
import { go, type Parameters, type Place } from "../data/place";
import type { MenuItem } from "../parts/floating";
import type { Route } from "../stacks/pane";
import { cellOf, rowAt, type Row, type Rows } from "./answer";
import type { Block } from "./blocks";

function groupingOf({ levels }: Rows, row: Row): string {
  return levels[Math.min(row.depth, levels.length - 1)] as string;
}

function isOfStack(rows: Rows, row: Row): boolean {
  return row.depth >= rows.levels.length - 1;
}

/** The root of a tree of calls, which stands for everything. */
function isTotal(rows: Rows, row: Row): boolean {
  return isOfStack(rows, row) && cellOf(rows, row, "Module") === null;
}

function isFunction(rows: Rows, row: Row): boolean {
  return /^(source-)?function(?!-start)/.test(groupingOf(rows, row)) && !isTotal(rows, row);
}

export function fullName(rows: Rows, row: Row): string {
  return `${(isFunction(rows, row) && cellOf(rows, row, "Function (Full)")) || row.name}`;
}

function conditionOf(rows: Rows, row: Row, sign = "="): string {
  const column = groupingOf(rows, row) + (isOfStack(rows, row) ? "-stack" : "");
  return column + sign + fullName(rows, row);
}

/** The groups that the row lies in, and the row itself. A filter cannot name a chain of calls. */
function selectors(rows: Rows, row: Row): Row[] {
  const chain = isTotal(rows, row) ? [] : [row];
  for (let above = rowAt(rows, row.parent); above; above = rowAt(rows, above.parent))
    if (!isOfStack(rows, above)) chain.unshift(above);
  return chain;
}

/** The calls that lead to a row, unless it is a group or the frames are loops. */
function routeOf(rows: Rows, row: Row): Route | undefined {
  const calls = [];
  let at: Row | undefined = row;
  for (; at && isOfStack(rows, at) && isFunction(rows, at); at = rowAt(rows, at.parent))
    calls.unshift(fullName(rows, at));
  if (calls.length === 0) return undefined;
  if (rows.levels.length === 1) return { callee: calls };
  const namesInnermost = rows.levels.slice(0, -1).some((name) => /function|callstack/.test(name));
  return { caller: calls, skip: Number(namesInnermost) };
}

/** What selects the row's samples, and what to call those. */
export function selectionOf(
  rows: Rows,
  row: Row,
): { filters: string[]; route?: Route; title: string } {
  const chain = selectors(rows, row);
  const route = routeOf(rows, row);
  const filters = chain.slice(0, route && -1).flatMap((link) => {
    const module = isFunction(rows, link) && !isOfStack(rows, link) && cellOf(rows, link, "Module");
    return [conditionOf(rows, link), ...(module ? [`module=${module}`] : [])];
  });
  const names = chain.map(
    (link, i) => (i > 0 && isOfStack(rows, link) ? "through " : "") + link.name,
  );
  return {
    filters,
    route,
    title: names.join(" / ").replace(" / through ", " through ") || "everything",
  };
}

/** The step to the row's code, if it has any. */
export function sourceOf(rows: Rows, row: Row): Parameters | undefined {
  const grouping = groupingOf(rows, row);
  const detail = (type: string, title: string) => {
    const value = cellOf(rows, row, title);
    return value && value !== "[Unknown]" ? [`${type}=${value}`] : [];
  };
  const step = (object: string[], line?: string | number | null) =>
    object.length > 0
      ? { view: "source", "source-object": object, line: line ?? undefined }
      : undefined;
  if (row.name === cellOf(rows, row, "Module") && row.name.startsWith("[")) return undefined;
  if (grouping === "loop" || row.name.startsWith("[Loop")) {
    const [, line, host] = /^\[Loop(?: at line (\d+)|\S*) in (.*)\]$/.exec(row.name) ?? [];
    return step(host ? [`function=${host}`, ...detail("module", "Module")] : [], line);
  }
  if (isFunction(rows, row))
    return step([`function=${fullName(rows, row)}`, ...detail("module", "Module")]);
  if (grouping === "source-file" || grouping === "source-line")
    return step(detail("source-file", "Source File Path"), /:(\d+)$/.exec(row.name)?.[1]);
  if (grouping === "blocker" || grouping === "blocker-line") {
    const name = grouping === "blocker" ? row.name : cellOf(rows, row, "Blocker");
    const source = step(
      `${name}`.startsWith("[") ? [] : [`function=${name}`],
      /:(\d+)$/.exec(row.name)?.[1],
    );
    /* The row's amounts are those of the code that waited, of which a blocker has none. */
    return source && { ...source, metric: undefined };
  }
  const object = detail("function", "Function");
  return step(
    object.length > 0 ? [...object, ...detail("module", "Module")] : [],
    cellOf(rows, row, "Source Line"),
  );
}

/** Equalities on one column are alternatives, so the new one takes the place of the others. */
function filterIn(rows: Rows, row: Row, place: Place): void {
  const added = selectors(rows, row).map((link) => conditionOf(rows, link));
  const columns = added.map((filter) => filter.split("=")[0]);
  const kept = place.list("filter").filter((filter) => !columns.includes(filter.split("=")[0]));
  go({ filter: [...kept, ...added] });
}

export function menuOf(rows: Rows, row: Row, place: Place): MenuItem[] {
  const source = sourceOf(rows, row);
  const when = (holds: unknown, act: () => void) => (holds ? act : undefined);
  const focus = groupingOf(rows, row) === "function" ? row.thing : row.name;
  return [
    { label: "View source", act: when(source, () => go(source as Parameters)) },
    {
      label: "Show in Caller/Callee",
      act: when(isFunction(rows, row), () => go({ view: "caller-callee", focus })),
    },
    {
      label: "Show in Flame Graph",
      act: when(isFunction(rows, row), () => go({ view: "flame-graph", "flame-search": row.name })),
    },
    {
      label: "Filter in by selection",
      act: when(!isTotal(rows, row), () => filterIn(rows, row, place)),
    },
    {
      label: "Filter out by selection",
      act: when(!isTotal(rows, row), () =>
        go({ filter: [...place.list("filter"), conditionOf(rows, row, "!=")] }),
      ),
    },
  ];
}

/** With tabs between the cells, which a spreadsheet takes. */
export function asText(heading: string, blocks: Block[], rows: Row[]): string {
  const columns = blocks.flatMap((block) => block.columns);
  const top = Math.min(...rows.map((row) => row.depth));
  const lines = rows.map((row) => [
    "  ".repeat(row.depth - top) + row.name,
    ...columns.map((column) =>
      column.unit === "none" ? "unavailable" : formatCell(row.cells[column.place], column),
    ),
  ]);
  return [[heading, ...columns.map(({ title }) => title)], ...lines]
    .map((line) => `${line.join("\t")}\n`)
    .join("");
}
