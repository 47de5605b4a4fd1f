/* The mean number of threads in each state, for each column of pixels. */
import {
  FIRST_OFF_CPU,
  readAmounts,
  readWaits,
  STATES,
  type Contents,
  type Range,
  type Track,
} from "./answers";
import { clamp, type Scale } from "./scale";
import type { Piece } from "./store";

/** By state, then by column. */
export type Shares = Float32Array[];

export interface Columns {
  all: Shares;
  /** The part that the filters keep; `all` itself without any. */
  kept: Shares;
}

export function at(column: Float32Array | undefined, x: number): number {
  return column?.[x] ?? 0;
}

export function sumAt(shares: Shares, x: number): number {
  let sum = 0;
  for (const column of shares) sum += at(column, x);
  return sum;
}

function spread(column: Float32Array, scale: Scale, range: Range, mean: number): void {
  const left = Math.max(scale.x(range[0]), 0);
  const right = Math.min(scale.x(range[1]), column.length);
  for (let x = Math.floor(left); x < right; x++)
    column[x] = at(column, x) + mean * (Math.min(right, x + 1) - Math.max(left, x));
}

function sharesOf(piece: Piece, scale: Scale, isOfKept: boolean): Shares {
  const { states, kept, waits } = piece.contents;
  const shares = STATES.map((_, state) => {
    const column = new Float32Array(scale.width);
    const packed = (isOfKept ? kept : states)?.[state] ?? [];
    if (!waits || state < FIRST_OFF_CPU)
      readAmounts(piece.stretch, packed, (range, mean) => spread(column, scale, range, mean));
    return column;
  });
  for (const wait of readWaits(waits ?? []))
    if (wait.isKept || !isOfKept) spread(shares[wait.state] as Float32Array, scale, wait.range, 1);
  return shares;
}

/* Waits are exact, and samples are not: one stands for some CPU time before it, with any waits in
 * between. So the thread ran wherever it did not wait, and samples say only how that time divides.
 * Where none reaches, the next one does. */
function fitToWaits(
  { all, kept }: Columns,
  { next }: Contents,
  track: Track,
  scale: Scale,
  pauses: Range[],
): void {
  const seen = new Float32Array(scale.width);
  spread(seen, scale, track.life ?? scale.range, 1);
  for (const pause of pauses) spread(seen, scale, pause, -1);
  const [running, waiting] = [all.slice(0, FIRST_OFF_CPU), all.slice(FIRST_OFF_CPU)];
  const columns = kept === all ? running : [...running, ...kept.slice(0, FIRST_OFF_CPU)];
  const { state, isKept } = next ?? { state: 0, isKept: !track.isDropped };
  const parts = columns.map((_, i) =>
    Number(i === state || (isKept && i === FIRST_OFF_CPU + state)),
  );
  for (let x = scale.width - 1; x >= 0; x--) {
    const sampled = sumAt(running, x);
    const ran = clamp(at(seen, x) - sumAt(waiting, x), [0, 1]);
    columns.forEach((column, i) => {
      if (sampled > 0) parts[i] = at(column, x) / sampled;
      column[x] = ran * (parts[i] as number);
    });
  }
}

export function columnsOf(piece: Piece, track: Track, scale: Scale, pauses: Range[]): Columns {
  const all = sharesOf(piece, scale, false);
  const columns = { all, kept: piece.contents.kept ? sharesOf(piece, scale, true) : all };
  if (track.hasWaits) fitToWaits(columns, piece.contents, track, scale, pauses);
  return columns;
}
