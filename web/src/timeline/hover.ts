/* What lies under the pointer, from the data that the picture was drawn from. */
import { formatDuration, formatShare } from "../data/format";
import type { Point } from "../parts/floating";
import { rangeOf, readBars, STATES, type Range, type Track } from "./answers";
import { columnsOf, shareAt, sumAt } from "./columns";
import { barColor, isSlow } from "./draw/bars";
import { layerColor } from "./draw/layers";
import type { Scene } from "./draw/scene";
import { formatValue } from "./draw/values";
import { LEVEL_HEIGHT } from "./rows";
import { lengthOf } from "./scale";
import type { Piece } from "./store";

export interface Fact {
  name: string;
  value: string;
  color?: string;
}

export interface Finding {
  title: string;
  color?: string;
  facts: Fact[];
  /** Of the thing, if it has a beginning and an end. */
  range?: Range;
  /** To ask the server about. */
  moment?: { track: number; state: number; range: Range };
}

/** `point` is from the corner of the track. */
type Finder = (scene: Scene, track: Track, piece: Piece, point: Point) => Finding | undefined;

const findShares: Finder = ({ scale, pauses }, track, piece, point) => {
  const x = Math.min(Math.floor(point.x), scale.width - 1);
  const { all, kept } = columnsOf([piece], track, scale, pauses);
  const total = sumAt(all, x);
  const present = STATES.map((state, index) => ({ ...state, index, share: shareAt(all, x, index) }))
    .filter(({ share }) => share >= 0.0005)
    .sort((a, b) => b.share - a.share);
  const spell = (share: number) =>
    track.kind === "load" ? `${share.toFixed(2)} CPUs` : formatShare(Math.min(share, 1), 1);
  const [main] = present;
  if (!main) {
    const [begin, end] = track.life ?? scale.range;
    const isAlive = scale.time(x) >= begin && scale.time(x) <= end;
    return isAlive && track.parent === undefined
      ? { title: "No CPU time was sampled", facts: [] }
      : undefined;
  }
  const isPlain = track.kind === "states" && main.share > 0.999;
  const facts: Fact[] = isPlain
    ? []
    : present.map(({ title, color, share }) => ({ name: title, value: spell(share), color }));
  if (kept !== all)
    facts.push({ name: "Kept by filters", value: formatShare(sumAt(kept, x), total) });
  return {
    title: isPlain ? main.title : `Over ${formatDuration(scale.step)}`,
    color: isPlain ? main.color : undefined,
    facts,
    moment: { track: track.id, state: main.index, range: [scale.time(x), scale.time(x + 1)] },
  };
};

const findBar: Finder = ({ scale }, track, { stretch, contents }, { x, y }) => {
  const isMark = track.kind === "marks";
  const level = isMark ? 0 : Math.floor((y - 2) / LEVEL_HEIGHT);
  const [bar] = readBars(stretch, contents.levels?.[level] ?? [])
    .map((bar) => ({ ...bar, gap: Math.max(scale.x(bar.range[0]) - x, x - scale.x(bar.range[1])) }))
    .filter(({ gap }) => gap < (isMark ? 6 : 2))
    .sort((a, b) => a.gap - b.gap);
  if (!bar) return undefined;
  const facts: Fact[] = [{ name: isMark ? "At" : "Start", value: `${scale.spell(bar.range[0])}s` }];
  if (bar.count > 1) facts.push({ name: isMark ? "First" : "Longest", value: bar.name });
  if (!isMark) {
    const slow = isSlow(bar, track) ? ", over 1.8 times the median" : "";
    facts.push({ name: "Duration", value: formatDuration(bar.length) + slow });
  }
  for (const line of bar.details.split("\n").filter(Boolean).slice(0, 12)) {
    const [name = "", ...rest] = line.split("=");
    facts.push({ name, value: rest.join("=") });
  }
  return {
    title:
      bar.count > 1 ? `${bar.count.toLocaleString("en-US")} too close to tell apart` : bar.name,
    color: isMark ? undefined : barColor(bar, track),
    facts,
    range: isMark ? undefined : bar.range,
  };
};

function binAt({ scale }: Scene, { stretch }: Piece, x: number): number {
  const range = rangeOf(stretch);
  return Math.floor(((scale.time(x) - range[0]) / lengthOf(range)) * stretch.binCount);
}

const findLayers: Finder = (scene, track, piece, { x }) => {
  const facts = (track.layers ?? []).flatMap((name, index) => {
    const share = piece.contents.layers?.[index]?.[binAt(scene, piece, x)];
    return share ? [{ name, value: formatShare(share, 100), color: layerColor(track, index) }] : [];
  });
  return { title: facts.length > 0 ? track.title : "No reading", facts };
};

const findValue: Finder = (scene, track, piece, { x }) => {
  const value = piece.contents.values?.[binAt(scene, piece, x)] ?? null;
  return {
    title: value === null ? "No reading" : formatValue(value, track, "standard"),
    facts: [],
  };
};

const FINDERS: Record<Track["kind"], Finder> = {
  states: findShares,
  load: findShares,
  intervals: findBar,
  marks: findBar,
  values: findValue,
  layers: findLayers,
};

/** `point` is from the corner of the canvas. */
export function find(scene: Scene, { x, y }: Point): (Finding & { track: Track }) | undefined {
  const { scale, viewport, store, pauses } = scene;
  const row = viewport.rowAt(y);
  const time = scale.time(x);
  const holds = ([begin, end]: Range) => begin <= time && time <= end;
  const piece = row?.track && store.pieces(row.track.id, scale).find(({ range }) => holds(range));
  if (!row?.track || !piece) return undefined;
  const { track } = row;
  const pause = piece.contents.states && pauses.find(holds);
  const finding = pause
    ? {
        title: "The collection was paused",
        facts: [{ name: "Duration", value: formatDuration(lengthOf(pause)) }],
        range: pause,
      }
    : FINDERS[track.kind](scene, track, piece, { x, y: y - viewport.y(row) });
  return finding && { ...finding, track };
}
