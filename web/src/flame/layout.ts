/* Where frames lie: a row for each depth, with the zoom and its ancestors at full width. */
import { lineage, minus, plus, type Amounts, type Frame, type Search } from "./graph";

export const ROW_HEIGHT = 19;
export const NARROW_TITLE = "Frames too narrow to draw";
const LEAST_WIDTH = 0.75;

/** Whose amounts the widths are. */
export const WIDTHS = {
  result: (amounts: Amounts) => amounts[0] ?? 0,
  baseline: (amounts: Amounts) => amounts[1] ?? 0,
  both: (amounts: Amounts) => (amounts[0] ?? 0) + (amounts[1] ?? 0),
};

export type Weigh = (amounts: Amounts) => number;

export interface Box {
  frame: Frame;
  x: number;
  width: number;
  /** If set, the box stands for those of the frame's children that are too narrow to draw. */
  narrow?: { total: Amounts; found?: Amounts };
}

/** Each from left to right. */
export type Rows = Box[][];

function addChildren(parent: Box, scale: number, weigh: Weigh, row: Box[], search?: Search) {
  const { frame } = parent;
  let { x } = parent;
  let total = frame.rest;
  let found = search && !search.matches(frame) ? search.found[frame.index] : undefined;
  for (const child of frame.children) {
    const width = weigh(child.total) * scale;
    if (width < LEAST_WIDTH) {
      total = plus(total, child.total);
      continue;
    }
    row.push({ frame: child, x, width });
    x += width;
    found &&= minus(found, search?.found[child.index] ?? []);
  }
  const width = weigh(total) * scale;
  if (width >= LEAST_WIDTH || (found && weigh(found) > 0))
    row.push({ frame, x, width, narrow: { total, found } });
}

export function layOut(zoom: Frame, width: number, weigh: Weigh, search?: Search): Rows {
  const rows: Rows = lineage(zoom).map((frame) => [{ frame, x: 0, width }]);
  const scale = weigh(zoom.total) > 0 ? width / weigh(zoom.total) : 0;
  for (;;) {
    const row: Box[] = [];
    for (const box of rows.at(-1) ?? [])
      if (!box.narrow) addChildren(box, scale, weigh, row, search);
    if (row.length === 0) return rows;
    rows.push(row);
  }
}

export function boxOf(rows: Rows, frame: Frame): Box | undefined {
  return rows[frame.depth]?.find((box) => box.frame === frame);
}

/** The first row to show, if `count` fit: that of the zoom, unless that would show only a trunk. */
export function firstUsefulRow(rows: Rows, zoom: Frame, count: number): number {
  const cover = (row: Box[]) => row.reduce((sum, box) => sum + box.width, 0);
  const whole = cover(rows[0] ?? []);
  const thinning = rows.findIndex((row) => cover(row) < 0.8 * whole);
  const crown = thinning < 0 ? rows.length : thinning;
  const first = crown < zoom.depth + count - 4 ? zoom.depth - 3 : crown - Math.floor(count / 2);
  return Math.max(Math.min(first, rows.length + 1 - count), 0);
}

/** The frame that is a step away: along its row, to its parent, or to its widest child. */
export function neighbour(rows: Rows, frame: Frame, across: number, outward: number) {
  const framesOf = (depth: number) => (rows[depth] ?? []).filter((box) => !box.narrow);
  if (outward < 0) return frame.parent;
  if (outward > 0)
    return framesOf(frame.depth + 1)
      .filter((box) => box.frame.parent === frame)
      .sort((a, b) => b.width - a.width)[0]?.frame;
  const row = framesOf(frame.depth);
  return row[row.findIndex((box) => box.frame === frame) + across]?.frame;
}
