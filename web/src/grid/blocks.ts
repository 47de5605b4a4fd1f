/* Which of an answer's columns are shown, how wide, and under which heading. */
import { format } from "../data/format";
import type { Place } from "../data/place";
import { isRatio, type Metric, type Ratio } from "../data/result";
import type { Column, Rows } from "./answer";

/** The tooltip has the first, and few need the others. */
const HIDDEN_AT_FIRST = [
  "Function (Full)",
  "Start Address",
  "Source File Path",
  "Module Path",
  "Origin",
  "PID",
  "TID",
];

const LETTER_WIDTH = 7.6;
/** Beside the value, in the leading column. */
const BAR_AND_SHARE = 156;
/** By which a column grows for its heading, if there is a shorter one. */
const MOST_WIDENING = 80;
/** With more metrics than this, only the starred one has room for its Self. */
const MOST_WITH_SELF = 3;

export interface Shown extends Column {
  /** Among a row's cells. */
  place: number;
  /** Under its block's heading, where that has several columns. */
  label: string;
  width: number;
  /** It has the wide bar and the share. */
  isLeading: boolean;
}

/** The columns of one metric, or any other column alone. */
export interface Block {
  title: string;
  label: string;
  /** Of the metric that it follows. */
  isPart: boolean;
  isMetric: boolean;
  ratio?: Ratio;
  isStarred: boolean;
  hasParts: boolean;
  isExpanded: boolean;
  columns: Shown[];
}

export function wholeOf(title: string, metrics: Metric[]): Metric | undefined {
  return metrics.find(
    (metric) => metric.title === title.slice(0, Math.max(title.lastIndexOf(":"), 0)),
  );
}

export function isNumeric({ unit }: Column): boolean {
  return !["text", "symbol", "path"].includes(unit);
}

export function isShown(title: string, rows: Rows, place: Place, metrics: Metric[]): boolean {
  const column = rows.columns.find((column) => (column.metric ?? column.title) === title);
  if (!column) return false;
  if (title === rows.interest || place.list("column").includes(title)) return true;
  if (place.list("no-column").includes(title)) return false;
  const whole = column.standsAlone ? undefined : wholeOf(title, metrics);
  const own = metrics.find((metric) => metric.title === title);
  if (!whole) return isRatio(own) ? own.isDefault : !HIDDEN_AT_FIRST.includes(title);
  return place.list("expand").includes(whole.title) && isShown(whole.title, rows, place, metrics);
}

function labelOf({ kind, aspect }: Column, isCompared: boolean): string {
  const side = kind === "baseline" ? "Baseline" : kind === "change" ? "Change" : "Result";
  return !isCompared ? (aspect ?? "") : aspect === "Self" ? `Self ${side}` : side;
}

/** Enough for any of the column's values, so that none is cut and bars have one scale. */
export function valueWidthOf({ total, largest, unit }: Column): number {
  /* A smaller size may be a longer text. */
  const widest = unit.startsWith("bytes")
    ? format(1000 * 2 ** 20, unit)
    : format(Math.max(Math.abs(total ?? 0), largest ?? 0), unit);
  return Math.max(Math.ceil(widest.length * LETTER_WIDTH) + 4, 64);
}

function widthOf(column: Column, label: string, isLeading: boolean): number {
  if (isLeading) return valueWidthOf(column) + BAR_AND_SHARE;
  if (isNumeric(column))
    return Math.max(
      ["seconds", "percent", "quotient"].includes(column.unit) ? 80 : 96,
      valueWidthOf(column) + 16,
      label.length * LETTER_WIDTH + 30,
    );
  return column.unit === "text" ? 140 : 320;
}

function longestLine(text: string): number {
  return Math.max(...text.split("\n").map((line) => line.length));
}

/** On two lines that are as even as can be. */
function broken(text: string): string {
  const ways = [...text.matchAll(/ /g)].map(
    ({ index }) => `${text.slice(0, index)}\n${text.slice(index + 1)}`,
  );
  return ways.sort((a, b) => longestLine(a) - longestLine(b))[0] ?? text;
}

function makeBlock(title: string, rows: Rows, place: Place, metrics: Metric[]): Block {
  const metric = metrics.find((metric) => metric.title === title);
  const isCompared = rows.columns.some(({ kind }) => kind === "change");
  const isStarred = title === rows.interest;
  const wholes = metrics.filter(
    (other) => other.isDefault && !isRatio(other) && !wholeOf(other.title, metrics),
  );
  const hasSelf =
    isStarred ||
    (isRatio(metric) ? place.list("expand").includes(title) : wholes.length <= MOST_WITH_SELF);
  const columns = rows.columns.flatMap((column, place): Shown[] => {
    if ((column.metric ?? column.title) !== title) return [];
    if (column.aspect === "Self" && !hasSelf) return [];
    const label = labelOf(column, isCompared && !!metric);
    const isLeading =
      isStarred && column.aspect !== "Self" && column.kind === (isCompared ? "change" : "amount");
    return [{ ...column, place, label, isLeading, width: widthOf(column, label, isLeading) }];
  });
  const hasParts = metrics.some((part) => metric && wholeOf(part.title, metrics) === metric);
  const isPart = !columns[0]?.standsAlone && !!wholeOf(title, metrics);
  const ratio = isRatio(metric) ? metric : undefined;
  const isMetric = !!metric && !ratio;
  const room =
    columns.reduce((sum, { width }) => sum + width, 0) - (isMetric ? 68 : 48) - (hasParts ? 18 : 0);
  const lackFor = (text: string) => Math.max(longestLine(text) * LETTER_WIDTH - room, 0);
  const plain = metric?.ownTitle ?? title;
  /* Aspects take the heading's second line. */
  const fit = (text: string) => (lackFor(text) > 0 && !columns[0]?.label ? broken(text) : text);
  const label = fit(
    lackFor(fit(plain)) > (ratio ? 0 : MOST_WIDENING) ? (metric?.brief ?? plain) : plain,
  );
  for (const column of columns) column.width += Math.ceil(lackFor(label) / columns.length);
  const isExpanded = place.list("expand").includes(title);
  return { title, label, isPart, isMetric, ratio, isStarred, hasParts, isExpanded, columns };
}

/** The Data of Interest comes first, and parts follow their whole. */
export function makeBlocks(rows: Rows, place: Place, metrics: Metric[]): Block[] {
  const titles = [
    ...new Set([rows.interest, ...rows.columns.map(({ metric, title }) => metric ?? title)]),
  ];
  const shown = titles.filter((title) => isShown(title, rows, place, metrics));
  const above = (title: string) => shown.find((other) => other === wholeOf(title, metrics)?.title);
  const family = (whole?: string): string[] =>
    shown.filter((title) => above(title) === whole).flatMap((title) => [title, ...family(title)]);
  const blocks = family().map((title) => makeBlock(title, rows, place, metrics));
  /* Plain counts are wide, and would push the ratios that are made of them out of sight. */
  const counts = blocks.filter(
    ({ ratio, isPart, hasParts }) => ratio?.unit === "number" && !isPart && !hasParts,
  );
  const others = blocks.filter((block) => !counts.includes(block));
  return others.toSpliced(
    others.findLastIndex(({ ratio, isMetric }) => ratio ?? isMetric) + 1,
    0,
    ...counts,
  );
}

/** For half a window: of a comparison's Self, only the change. */
export function abridge(blocks: Block[]): Block[] {
  return blocks.map((block) => {
    const kind = block.columns.at(-1)?.kind;
    const columns = block.columns.filter(
      (column) => column.aspect !== "Self" || column.kind === kind,
    );
    return { ...block, columns };
  });
}

/** For a narrow grid: the Data of Interest alone, and of a comparison only the change. */
export function narrow(blocks: Block[]): Block[] {
  return blocks
    .filter((block) => block.isStarred)
    .map((block) => {
      const kind = block.columns.at(-1)?.kind;
      const columns = block.columns.filter((column) => column.kind === kind);
      const fit = (column: Shown) => ({
        ...column,
        width: column.width - (column.isLeading ? 50 : 0),
      });
      return { ...block, hasParts: false, columns: columns.map(fit) };
    });
}
