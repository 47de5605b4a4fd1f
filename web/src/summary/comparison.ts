/* A comparison in the terms of the other tabs. The command line numbers its results, and its
 * Difference is the first minus the second: a Change with the other sign. */
import { format } from "../data/format";
import { changeOf, forestOf, type Item, type Table } from "./items";

const TERMS = new Map([
  ["Result 1", "Baseline"],
  ["Result 2", "Result"],
  ["Difference", "Change"],
]);

function retitle(title: string): string {
  return title.replace(/^[^:]+/, (term) => TERMS.get(term) ?? term);
}

function withChanges({ columns, rows, omitted }: Table): Table {
  const isDifference = columns.map(({ title }) => title.startsWith("Difference:"));
  return {
    columns: columns.map((column) => ({ ...column, title: retitle(column.title) })),
    rows: rows.map(({ cells, share }) => ({
      cells: cells.map((cell, i) => (isDifference[i] && typeof cell === "number" ? -cell : cell)),
      share,
    })),
    omitted,
  };
}

export function restate(items: Item[]): Item[] {
  return items.map((item) => ({
    ...item,
    name: retitle(item.name),
    table: item.table && withChanges(item.table),
  }));
}

export function describeChanges(items: Item[], baseline: string, name: string): string {
  const changes = forestOf(items, "change").roots.flatMap((total) => {
    const change = changeOf(total)?.value;
    if (typeof change !== "number") return [];
    const size = format(Math.abs(change), "percent");
    return `${total.name} ${change ? `${change < 0 ? "fell" : "rose"} by ${size}` : "is the same"}`;
  });
  const list = new Intl.ListFormat("en").format(changes) || "no total can be compared";
  return `From ${baseline} to ${name}, ${list}.`;
}
