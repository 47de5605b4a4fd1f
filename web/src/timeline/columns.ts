/* The mean number of threads in each state, for each column of pixels. */
import { FIRST_OFF_CPU, readAmounts, readWaits, STATES, type Range, type Track } from "./answers";
import type { Scale } from "./scale";
import type { Piece } from "./store";

/** By column, then by state. */
export type Shares = Float32Array;

export interface Columns {
  all: Shares;
  /** The part that the filters keep; `all` itself without any. */
  kept: Shares;
}

const STATE_COUNT = STATES.length;

export function shareAt(shares: Shares, x: number, state: number): number {
  return shares[x * STATE_COUNT + state] as number;
}

export function sumAt(shares: Shares, x: number, first = 0, end: number = STATE_COUNT): number {
  let sum = 0;
  for (let state = first; state < end; state++) sum += shareAt(shares, x, state);
  return sum;
}

/** Adds to one state between two times, as far as they lie in a range that is in sight. */
function spreader(shares: Shares, scale: Scale, within: Range) {
  const least = Math.max(scale.x(within[0]), 0);
  const most = Math.min(scale.x(within[1]), scale.width);
  return (state: number, begin: number, end: number, mean: number) => {
    const left = Math.max(scale.x(begin), least);
    const right = Math.min(scale.x(end), most);
    for (let x = Math.floor(left); x < right && left < right; x++)
      shares[x * STATE_COUNT + state] =
        shareAt(shares, x, state) + mean * (Math.min(right, x + 1) - Math.max(left, x));
  };
}

function sharesOf(pieces: Piece[], scale: Scale, isOfKept: boolean): Shares {
  const shares = new Float32Array(scale.width * STATE_COUNT);
  for (const { stretch, contents, range } of pieces) {
    const spread = spreader(shares, scale, range);
    const amounts = (isOfKept ? contents.kept : contents.states) ?? [];
    amounts
      .slice(0, contents.waits ? FIRST_OFF_CPU : undefined)
      .forEach((packed, state) =>
        readAmounts(stretch, packed, (begin, end, mean) => spread(state, begin, end, mean)),
      );
    for (const wait of readWaits(contents.waits ?? []))
      if (wait.isKept || !isOfKept) spread(wait.state, ...wait.range, 1);
  }
  return shares;
}

/* Waits are exact, and samples are not: one stands for some CPU time before it, with any waits in
 * between. So the thread ran wherever it did not wait, and samples say only how that time divides.
 * Where none reaches, the next one does. */
function fitToWaits(
  { all, kept }: Columns,
  pieces: Piece[],
  track: Track,
  scale: Scale,
  pauses: Range[],
): void {
  const seen = new Float32Array(all.length);
  for (const { range } of pieces) {
    const spread = spreader(seen, scale, range);
    spread(0, ...(track.life ?? range), 1);
    for (const pause of pauses) spread(0, ...pause, -1);
  }
  const next = pieces.at(-1)?.contents.next ?? { state: 0, isKept: !track.isDropped };
  const [parts, keptParts] = [new Float32Array(FIRST_OFF_CPU), new Float32Array(FIRST_OFF_CPU)];
  parts[next.state] = 1;
  keptParts[next.state] = Number(next.isKept);
  for (let x = scale.width - 1; x >= 0; x--) {
    const sampled = sumAt(all, x, 0, FIRST_OFF_CPU);
    const ran = Math.max(shareAt(seen, x, 0) - sumAt(all, x, FIRST_OFF_CPU), 0);
    for (let state = 0; state < FIRST_OFF_CPU; state++) {
      if (sampled > 0) {
        parts[state] = shareAt(all, x, state) / sampled;
        keptParts[state] = shareAt(kept, x, state) / sampled;
      }
      kept[x * STATE_COUNT + state] = ran * (keptParts[state] as number);
      all[x * STATE_COUNT + state] = ran * (parts[state] as number);
    }
  }
}

export function columnsOf(pieces: Piece[], track: Track, scale: Scale, pauses: Range[]): Columns {
  const all = sharesOf(pieces, scale, false);
  const columns = { all, kept: pieces[0]?.contents.kept ? sharesOf(pieces, scale, true) : all };
  if (track.hasWaits) fitToWaits(columns, pieces, track, scale, pauses);
  return columns;
}
