/* Sorts, searches and opens an answer that holds a whole pruned tree, as the server would. That is
 * what a page without a server has. */
import type { Value } from "../data/format";
import type { Row, Rows } from "./answer";

export interface Arrangement {
  "sort-asc"?: string;
  "sort-desc"?: string;
  search?: string;
  open?: string;
  hot?: string;
  select?: string;
}

const HOT_SHARE = 0.2;
const names = new Intl.Collator("en", { numeric: true });

function compare(a: Value, b: Value): number {
  return typeof a === "number" && typeof b === "number" ? a - b : names.compare(`${a}`, `${b}`);
}

function weigher({ columns, interest }: Rows): (row: Row) => number {
  const own = columns.filter(({ metric, aspect }) => metric === interest && aspect !== "Self");
  const place = columns.indexOf(own.at(-1) as (typeof own)[number]);
  return (row) => Math.abs(Number(row.cells[place]));
}

function ordering(whole: Rows, asked: Arrangement): (a: Row, b: Row) => number {
  const title = asked["sort-asc"] ?? asked["sort-desc"];
  const place = whole.columns.findIndex((column) => column.title === title);
  const read = (row: Row) => (title === "Name" ? row.name : (row.cells[place] ?? null));
  const weigh = weigher(whole);
  return (a, b) =>
    Number(read(a) === null) - Number(read(b) === null) ||
    (asked["sort-asc"] ? 1 : -1) * compare(read(a), read(b)) ||
    weigh(b) - weigh(a);
}

/** By the index of a row plus 1, its children that the search leaves. */
function findChildren({ rows, levels }: Rows, matches: (row: Row) => boolean): Row[][] {
  const isSearched = (row: Row) => levels.length === 1 || row.depth < levels.length - 1;
  const isBelowMatch = [false];
  for (const row of rows)
    isBelowMatch.push(isBelowMatch[row.parent + 1] || (isSearched(row) && matches(row)));
  const children: Row[][] = [[], ...rows.map(() => [])];
  for (const row of rows.toReversed())
    if (isBelowMatch[row.index + 1] || children[row.index + 1]?.length)
      children[row.parent + 1]?.unshift(row);
  return children;
}

/** `opensHot` tells that the hot path is open at first. */
export function arrange(whole: Rows, asked: Arrangement, opensHot: boolean): Rows {
  const text = asked.search?.toLowerCase() ?? "";
  const matches = (row: Row) => row.name.toLowerCase().includes(text);
  const children = findChildren(whole, matches);
  const below = (row?: Row) => children[(row?.index ?? -1) + 1] ?? [];
  const weigh = weigher(whole);
  const open = new Set(asked.open?.split("."));
  const descend = (from: Row | undefined, goesOn: (row: Row) => boolean) => {
    for (let row = from; ; ) {
      const [child] = below(row).toSorted((a, b) => weigh(b) - weigh(a));
      if (row && child) open.add(row.key);
      if (!child || !goesOn(child)) return child ?? row;
      row = child;
    }
  };
  const top = whole.rows[0];
  const match = !asked.open && text ? descend(undefined, (row) => !matches(row)) : undefined;
  if (!asked.open && !text && opensHot && top)
    descend(top, (row) => weigh(row) >= HOT_SHARE * weigh(top));
  const hot = whole.rows.find((row) => row.key === asked.hot);
  const select = hot ? descend(hot, () => true)?.key : (asked.select ?? match?.key);

  const order = ordering(whole, asked);
  const rows: Row[] = [];
  const visits = (row: Row | undefined, parent: number) =>
    below(row)
      .toSorted(order)
      .reverse()
      .map((child): [Row, number] => [child, parent]);
  for (let pending = visits(undefined, -1), visit; (visit = pending.pop()); ) {
    const [row, parent] = visit;
    const canOpen = below(row).length > 0;
    const isOpen = canOpen && open.has(row.key);
    if (isOpen) pending.push(...visits(row, rows.length));
    rows.push({ ...row, index: rows.length, parent, canOpen, isOpen });
  }
  return {
    ...whole,
    rows,
    rowCount: rows.length,
    open: rows.filter((row) => row.isOpen).map((row) => row.key),
    selected: Math.max(
      rows.findIndex(({ key, name }) => key === select || name === select),
      0,
    ),
  };
}
