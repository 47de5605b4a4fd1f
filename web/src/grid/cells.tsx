import type { JSX } from "preact";
import { format, formatCell, formatShare } from "../data/format";
import { Icon } from "../parts/icon";
import { RatioValue } from "../parts/ratio";
import type { Row, Rows } from "./answer";
import { isNumeric, valueWidthOf, type Block, type Shown } from "./blocks";

/** The parts that a metric's bar is stacked from; the rest has the metric's own colour. */
export const STACKED = { "Spin Time": "--spin", "Overhead Time": "--overhead" };

/** A shorter line under a number would look like a speck. */
const THINNEST_LINE = 0.03;

function colourOf(title = ""): string {
  const part = Object.entries(STACKED).find(([name]) => title.includes(name));
  if (part) return part[1];
  return title.startsWith("Preemption")
    ? "--preempted"
    : /Wait|Off-CPU/.test(title)
      ? "--faint"
      : "--running";
}

function Bar({ rows, row, column }: { rows: Rows; row: Row; column: Shown }): JSX.Element | null {
  const { metric, aspect, kind } = column;
  const value = Number(row.cells[column.place]);
  const peers = rows.columns.filter(
    (other) => other.metric === metric && (other.kind === "change") === (kind === "change"),
  );
  const scale = Math.max(...peers.map(({ largest }) => largest ?? 0), Math.abs(value));
  if (!column.isLeading && Math.abs(value) <= scale * THINNEST_LINE) return null;
  const piece = (amount: number, colour: string) => (
    <span style={{ width: `${(100 * amount) / scale}%`, background: `var(${colour})` }} />
  );
  if (kind === "change")
    return (
      <span class={`grid-bar diverging ${value < 0 ? "falling" : ""}`} aria-hidden="true">
        {value !== 0 && piece(Math.abs(value) / 2, value < 0 ? "--better" : "--worse")}
      </span>
    );
  const parts = Object.entries(STACKED).map(([name, colour]): [number, string] => {
    const place = rows.columns.findIndex(
      (other) =>
        other.metric === `${metric}:${name}` && other.aspect === aspect && other.kind === kind,
    );
    return [Number(row.cells[place] ?? 0), colour];
  });
  const rest = parts.reduce((left, [amount]) => left - amount, value);
  return (
    <span class="grid-bar" aria-hidden="true">
      {rest > scale * 1e-9 && piece(rest, colourOf(metric))}
      {parts.map(([amount, colour]) => amount > 0 && piece(amount, colour))}
    </span>
  );
}

/** Of the whole, or for a change, of the baseline. */
function shareOf(row: Row, { place, kind, total }: Shown): string {
  const value = Number(row.cells[place]);
  if (kind !== "change") return formatShare(value, total ?? 0);
  const [before = 0, after] = row.cells.slice(place - 2, place).map(Number);
  if (value === 0) return "";
  if (row.isNoise) return "noise";
  if (!before || !after) return before ? "gone" : "new";
  return value >= before
    ? `×${(after / before).toFixed(1)}`
    : format((100 * value) / before, "percent-change");
}

export function Cell(props: { rows: Rows; row: Row; block: Block; column: Shown }): JSX.Element {
  const { rows, row, block, column } = props;
  const { unit, width, isLeading, kind } = column;
  const value = row.cells[column.place];
  const text = unit === "none" ? "unavailable" : formatCell(value, column);
  const classes = [
    isNumeric(column) ? "numeric" : "muted",
    block.isStarred && "starred",
    isLeading && "leading",
    column === block.columns.at(-1) && "last",
    (!value || (kind === "change" && isLeading && row.isNoise)) && "nothing",
  ];
  const trust = row.trust?.[column.place];
  const isShare = unit === "percent" && typeof value === "number";
  const hasBar =
    (block.isMetric && unit !== "none") || (block.ratio && isShare && !trust?.uncertain);
  return (
    <div
      role="gridcell"
      class={classes.filter(Boolean).join(" ")}
      style={{ width }}
      title={isNumeric(column) ? undefined : text}
    >
      {hasBar && <Bar rows={rows} row={row} column={column} />}
      <span
        class="grid-value clipped"
        style={{ minWidth: isLeading ? valueWidthOf(column) : undefined }}
      >
        {block.ratio && trust ? (
          <RatioValue {...{ value, trust, unit }} ratio={block.ratio} />
        ) : (
          text
        )}
      </span>
      {hasBar && isLeading && <span class="grid-share">{shareOf(row, column)}</span>}
    </div>
  );
}

/** Where a C++ name's last part starts, outside any brackets. */
export function lastPart(name: string): number {
  let start = 0;
  for (let i = 0, depth = 0; i < name.length && !name.startsWith("operator", start); i++) {
    depth += Number("<([{".includes(name.charAt(i))) - Number(">)]}".includes(name.charAt(i)));
    if (depth === 0 && name.startsWith("::", i)) start = i + 2;
  }
  return start;
}

function Marked({ text, search }: { text: string; search: string }): JSX.Element {
  const start = search ? text.toLowerCase().indexOf(search.toLowerCase()) : -1;
  if (start < 0) return <>{text}</>;
  return (
    <>
      {text.slice(0, start)}
      <mark>{text.slice(start, start + search.length)}</mark>
      {text.slice(start + search.length)}
    </>
  );
}

/** What gives way first where room is short, what stays, and the mark between them. */
function split({ name, owner }: Row, search: string): [string, string, string] {
  if (owner) return [owner, "\u00a0›\u00a0", name.slice(owner.length + 1)];
  const mark = name.startsWith("/") ? "/" : "::";
  const start = mark === "/" ? name.lastIndexOf(mark) + 1 : lastPart(name);
  if (search.includes(mark.charAt(0)) || start <= mark.length) return ["", "", name];
  return [name.slice(0, start - mark.length), mark, name.slice(start)];
}

export function Name(props: {
  row: Row;
  indent: number;
  search: string;
  toggle: () => void;
}): JSX.Element {
  const { row, indent, search } = props;
  const [scope, mark, own] = split(row, search);
  return (
    <>
      <span
        class="grid-twisty"
        style={{ marginLeft: indent }}
        onClick={row.canOpen ? props.toggle : undefined}
        onDblClick={(event) => row.canOpen && event.stopPropagation()}
      >
        {row.canOpen && <Icon name={row.isOpen ? "down" : "right"} />}
      </span>
      {scope && (
        <span class="grid-scope clipped">
          <Marked text={scope} search={search} />
        </span>
      )}
      <span class="grid-own clipped">
        {scope && <span class="muted">{mark}</span>}
        <Marked text={own} search={search} />
      </span>
      {row.omitted && (row.isOpen || !row.canOpen) && (
        <span
          class="badge grid-omitted"
          title="These rows are too small for this file. They count in every total"
        >
          {row.omitted.toLocaleString("en-US")} below, not in this file
        </span>
      )}
    </>
  );
}
