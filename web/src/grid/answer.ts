/* The question `grid`, and its answer. Beside the scope and `baseline`, it takes:
 *
 *   rows                  a `Growth`
 *   group-by              the levels of "groups"
 *   focus                 the function that "callers" or "callees" start from: a `thing` or a name
 *   metric                the Data of Interest
 *   column, expand        more metrics, and those whose parts are wanted
 *   sort-asc, sort-desc   a column's title, or "Name"
 *   search                leaves the rows that have this text, lead to it, or lie below it
 *   open                  keys, with dots between them. Without it, the usual rows are open
 *   hot                   the key of a row whose hottest path to open, and to select the end of
 *   select                the key of the selected row; for "functions", a name will do. Without it
 *                         and `open`, a search selects the match at the end of its hottest path
 *   first, count          the window of rows to send
 *   whole                 in place of all from `sort-asc` on: this many of the tree's largest rows.
 *                         Such an answer serves for any value of those parameters; see whole.ts */
import type { Unit, Value } from "../data/format";
import type { Trust } from "../parts/ratio";

export type Growth = "groups" | "functions" | "callees" | "callers";

export interface Column {
  title: string;
  kind: "amount" | "baseline" | "change" | "tally" | "detail";
  unit: Unit;
  /** The rest is for the columns of metrics and ratios. */
  metric?: string;
  aspect?: "Total" | "Self";
  /** A part that is shown without its whole. */
  standsAlone?: boolean;
  total?: number | null;
  /** Of the rows at the top, whatever its sign. */
  largest?: number;
}

export interface Row {
  index: number;
  /** An index, or -1. */
  parent: number;
  depth: number;
  /** Of the row's place in the tree. It is the same under every filter. */
  key: string;
  /** Of what it names, wherever that stands. */
  thing: string;
  name: string;
  /** If the name is "OWNER:PART". */
  owner?: string;
  canOpen: boolean;
  isOpen: boolean;
  /** Whether chance explains the change in the Data of Interest. */
  isNoise?: boolean;
  cells: Value[];
  /** By cell, for the values of ratios. */
  trust?: (Trust | null)[];
  /** How many of its children a whole answer lacks. */
  omitted?: number;
}

export interface Rows {
  columns: Column[];
  /** The grouping at each depth. The last is that of the stacks' frames, and of all that is deeper. */
  levels: string[];
  interest: string;
  rowCount: number;
  /** In order: the window and the selected row, with all that they lie below. */
  rows: Row[];
  /** The keys of the open rows that are shown. */
  open: string[];
  /** An index: of the first row, if the one that was asked for is not shown. */
  selected: number;
  isWhole: boolean;
  /** How many of the rows at the top a whole answer lacks. */
  omitted?: number;
}

export function cellOf(rows: Rows, row: Row, title: string): Value | undefined {
  return row.cells[rows.columns.findIndex((column) => column.title === title)];
}

export function rowAt(rows: Rows, index: number): Row | undefined {
  return rows.rows.find((row) => row.index === index);
}
