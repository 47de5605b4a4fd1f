/* What the source and the assembly share: rows of one height, of which only those in sight exist,
 * with their amounts, heat marks beside the scroll bar, and steps between the hot ones. */
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { format, formatShare } from "../data/format";
import { useSize } from "../parts/canvas";
import { Help } from "../parts/help";
import { Icon } from "../parts/icon";
import type { Amounts, Column, Hot } from "./answers";
import { RatioCells, RatioTitles, useShownRatios } from "./ratios";
import type { Token } from "./tokenize";

const ROW_HEIGHT = 20;
const MARK_HEIGHT = 5;
const DIGIT_WIDTH = 7;
const SPARE_ROWS = 8;

export interface Drawn {
  class?: string;
  amounts?: Amounts;
  /** What stays beside the amounts while the code scrolls sideways. */
  gutter?: ComponentChildren;
  code?: ComponentChildren;
}

interface Props {
  /** "Source" and "line", say. */
  title: string;
  noun: string;
  count: number;
  metrics: Column[];
  hasRatios: boolean;
  /** In the order of the steps. */
  hot: Hot[];
  selected?: number;
  /** Scrolls to the row whenever this is another object. */
  reveal?: { row: number };
  select: (row: number) => void;
  /** For Enter. */
  follow?: () => void;
  onScroll?: (row: number) => void;
  draw: (row: number) => Drawn;
  /** The titles over the gutter, the bar's own controls, and what stands between bar and rows. */
  head: ComponentChildren;
  controls?: ComponentChildren;
  children?: ComponentChildren;
}

/* Such characters could hide code, or reorder it. */
const UNSEEN = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

export function Coloured({ tokens }: { tokens: Token[] }): JSX.Element {
  return (
    <>
      {tokens.map(({ text, colour }) => (
        <span class={colour && `syntax-${colour}`}>{text.replace(UNSEEN, "\ufffd")}</span>
      ))}
    </>
  );
}

const ASPECTS = ["total", "self"] as const;

function Cells(props: { amounts?: Amounts; metrics: Column[]; most: number }): JSX.Element {
  const cells = props.metrics.flatMap(({ unit, whole }, i) =>
    ASPECTS.map((aspect) => {
      const amount = props.amounts?.[aspect]?.[i];
      const bar = i === 0 && amount ? Math.min(amount / props.most, 1) : 0;
      return (
        <span role="gridcell" class={`amount ${aspect}`} style={{ "--bar": `${100 * bar}%` }}>
          {amount ? <span>{format(amount, unit)}</span> : null}
          {amount && i === 0 ? <span class="share">{formatShare(amount, whole)}</span> : null}
        </span>
      );
    }),
  );
  return <>{cells}</>;
}

function Titles({ metrics }: { metrics: Column[] }): JSX.Element {
  const titles = metrics.flatMap(({ title }, i) =>
    ["Total", "Self"].map((aspect) => (
      <span role="columnheader" class="amount" title={`${title}:${aspect}`}>
        {metrics.length > 1 && <small class="clipped">{title.split(":").at(-1)}</small>}
        <span>
          {i === 0 && <Icon name="star" isFilled />} {aspect}{" "}
          {i === 0 && <Help title={`${title}:${aspect}`} />}
        </span>
      </span>
    )),
  );
  return <>{titles}</>;
}

/** A mark for the hottest row of each stretch that is as high as a mark. */
function Heat(props: Props & { height: number; most: number }): JSX.Element {
  const { hot, height, count, most } = props;
  const marks = useMemo(() => {
    const scale = Math.min(ROW_HEIGHT, (height - MARK_HEIGHT) / count);
    const hottest = new Map<number, Hot>();
    for (const item of hot) {
      const slot = Math.floor(((item.row + 0.5) * scale) / MARK_HEIGHT);
      if (item.amount > (hottest.get(slot)?.amount ?? 0)) hottest.set(slot, item);
    }
    return [...hottest];
  }, [hot, height, count]);
  const { unit, whole } = props.metrics[0] as Column;
  return (
    <div class="heat" aria-hidden="true">
      {marks.map(([slot, { row, amount }]) => (
        <div
          style={{ top: slot * MARK_HEIGHT, opacity: 0.2 + 0.8 * Math.sqrt(amount / most) }}
          title={`${format(amount, unit)}, ${formatShare(amount, whole)}`}
          onClick={() => props.select(row)}
        />
      ))}
    </div>
  );
}

/** The row that each key leads to, if any. */
function stepsOf({ hot, selected }: Props) {
  const rank = hot.findIndex(({ row }) => row === selected);
  return { rank, rows: { h: hot[0]?.row, p: hot[rank - 1]?.row, n: hot[rank + 1]?.row } };
}

function Stepper(props: Props): JSX.Element {
  const { rank, rows } = stepsOf(props);
  const button = (key: keyof typeof rows, label: string, face: ComponentChildren) => (
    <button
      class="quiet"
      aria-label={label}
      aria-keyshortcuts={key}
      title={`${label} (${key.toUpperCase()})`}
      disabled={rows[key] === undefined}
      onClick={() => props.select(rows[key] as number)}
    >
      {face}
    </button>
  );
  return (
    <div class="stepper">
      <span class="muted">
        {rank >= 0 ? `${rank + 1} of ` : ""}
        {props.hot.length} hot
      </span>
      {button("h", `Hottest ${props.noun}`, "Hottest")}
      {button("p", `Previous hot ${props.noun}`, <Icon name="up" />)}
      {button("n", `Next hot ${props.noun}`, <Icon name="down" />)}
    </div>
  );
}

export function Listing(props: Props): JSX.Element {
  const { title, count, metrics, hot, selected, reveal, select } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const ratios = useShownRatios(props.hasRatios);
  const headHeight = metrics.length + ratios.length > 1 ? 38 : 24;
  const height = Math.max(useSize(scroller).height - headHeight, 0);
  const page = Math.floor(height / ROW_HEIGHT);
  const [top, setTop] = useState(0);
  const most = useMemo(() => hot.reduce((a, { amount }) => Math.max(a, amount), 0), [hot]);
  const notice = () => setTop(Math.floor((scroller.current?.scrollTop ?? 0) / ROW_HEIGHT));
  useEffect(() => props.onScroll?.(top), [top]);

  /* A step to the next row scrolls by a row, and a leap puts the row near the middle. */
  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box || !reveal || height === 0) return;
    const y = reveal.row * ROW_HEIGHT;
    const near = Math.min(Math.max(box.scrollTop, y + ROW_HEIGHT - height), y);
    const isNear = Math.abs(near - box.scrollTop) <= ROW_HEIGHT;
    box.scrollTop = isNear ? near : y - Math.floor(page * 0.45) * ROW_HEIGHT;
    notice();
  }, [reveal, height > 0, count]);

  const onKeyDown = (event: KeyboardEvent) => {
    const target = event.target as HTMLElement;
    if (event.ctrlKey || event.metaKey || event.altKey || target.matches("select")) return;
    const at = selected ?? reveal?.row ?? top;
    const moves = { ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - page, PageDown: at + page };
    const isInRows = target === scroller.current;
    const rows: Record<string, number | undefined> = {
      ...stepsOf(props).rows,
      ...(isInRows && { ...moves, Home: 0, End: count - 1 }),
    };
    const row = rows[event.key];
    if (event.key === "Enter" && isInRows) props.follow?.();
    if (row === undefined) return;
    event.preventDefault();
    select(Math.min(Math.max(row, 0), count - 1));
  };

  const first = Math.min(Math.max(top - SPARE_ROWS, 0), count);
  const rows = [];
  for (let row = first; row < Math.min(top + page + SPARE_ROWS, count); row++) {
    const drawn = props.draw(row);
    rows.push(
      <div
        key={row}
        id={`${title}-${row}`}
        role="row"
        class={drawn.class}
        aria-rowindex={row + 2}
        aria-selected={row === selected}
        onClick={(event) => (event.target as Element).closest("a, button") || select(row)}
      >
        <span class="gutter">
          <Cells amounts={drawn.amounts} metrics={metrics} most={most} />
          <RatioCells shown={ratios} amounts={drawn.amounts} />
          {drawn.gutter}
        </span>
        <span role="gridcell" class="text">
          {drawn.code}
        </span>
      </div>,
    );
  }
  const letters = Math.max(...metrics.map(({ whole, unit }) => format(whole, unit).length));
  const sizes = {
    "--amount": `${letters * DIGIT_WIDTH}px`,
    "--line-height": `${ROW_HEIGHT}px`,
    "--head-height": `${headHeight}px`,
  };
  return (
    <div class="pane listing" style={sizes} onKeyDown={onKeyDown}>
      <div class="listing-bar">
        {props.controls}
        <Stepper {...props} />
      </div>
      {props.children}
      <div class="listing-body">
        <div
          class="rows"
          role="grid"
          aria-label={title}
          aria-rowcount={count + 1}
          aria-activedescendant={selected === undefined ? undefined : `${title}-${selected}`}
          tabIndex={0}
          ref={scroller}
          onScroll={notice}
        >
          <div class="sheet" style={{ height: headHeight + count * ROW_HEIGHT }}>
            <div role="row" class="head">
              <span class="gutter">
                <Titles metrics={metrics} />
                <RatioTitles shown={ratios} />
                {props.head}
              </span>
              <span role="columnheader" class="text">
                {title}
              </span>
            </div>
            <div style={{ height: first * ROW_HEIGHT }} />
            {rows}
          </div>
        </div>
        <Heat {...props} height={height} most={most} />
      </div>
    </div>
  );
}
