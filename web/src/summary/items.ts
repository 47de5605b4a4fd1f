/* The answer to "summary", and how its items are sorted into the parts of the page. */
import type { Unit, Value } from "../data/format";

export type Purpose =
  | "detail"
  | "scope"
  | "verdict"
  | "total"
  | "change"
  | "pipeline"
  | "roofline"
  | "trust"
  | "platform"
  | "next-step"
  | "recommendation";

export interface Table {
  columns: { title: string; unit: Unit; isKey: boolean }[];
  /** A cell's marks are * if it is past its threshold, and ~ if it is uncertain. */
  rows: { cells: Value[]; marks?: string[]; share?: number }[];
  omitted: number;
}

export interface Bin {
  low: number;
  /** Null for the last of an open range. */
  high: number | null;
  amount: number;
  band?: string;
  label?: string;
}

export interface Histogram {
  axis: string;
  measure: string;
  /** The value that bands are relative to. Only with it is there a mean. */
  target?: number;
  mean?: number;
  bins: Bin[];
}

/** Traffic between blocks of neighbouring ranks. */
export interface Matrix {
  rankCount: number;
  blockSize: number;
  size: number;
  cells: [from: number, to: number, bytes: number, count: number][];
}

export interface Advice {
  message: string;
  hint?: string;
}

/** What an item that is a ratio of counters has beyond its value. */
export interface Ratio {
  /** That of its column. */
  title: string;
  /** Such as "% of slots". */
  measure?: string;
  margin: number;
  isFlagged: boolean;
}

export interface Item {
  level: number;
  purpose: Purpose;
  name: string;
  unit: Unit;
  /** Only a metric has one. Null if it was not measured. */
  value?: Value;
  remark?: string;
  isCommand?: boolean;
  /** Of a command that collects. */
  words?: string[];
  ratio?: Ratio;
  table?: Table;
  histogram?: Histogram;
  matrix?: Matrix;
  advice?: Advice;
}

export interface Summary {
  /** In preorder. */
  items: Item[];
  text: string;
}

export interface Node extends Item {
  parts: Node[];
  notes: Advice[];
}

interface Forest {
  roots: Node[];
  /** The advice that is about none of them. */
  notes: Advice[];
}

/** The items of one purpose as trees. An item whose parent has another purpose is a root. */
export function forestOf(items: Item[], purpose: Purpose): Forest {
  const forest: Forest = { roots: [], notes: [] };
  let ancestors: Node[] = [];
  for (const item of items) {
    ancestors = ancestors.filter(({ level }) => level < item.level);
    if (item.purpose !== purpose) continue;
    const parent = ancestors.at(-1);
    if (item.advice) {
      (parent ?? forest).notes.push(item.advice);
    } else {
      const node = { ...item, parts: [], notes: [] };
      (parent?.parts ?? forest.roots).push(node);
      ancestors.push(node);
    }
  }
  return forest;
}

/** The nodes and all that is under them, in preorder. */
export function flatten(nodes: Node[]): Node[] {
  return nodes.flatMap((node) => [node, ...flatten(node.parts)]);
}

/** Of a total in a comparison. There is none if a side lacks that total. */
export function changeOf(total: Node): Node | undefined {
  return total.parts.find(({ unit }) => unit === "percent-change");
}
