/* What the server says about the timeline. src/view/timeline/ has the other end. */
import type { Unit } from "../data/format";

/** In seconds from the start of the run. */
export type Range = readonly [begin: number, end: number];

/** In the server's order. The first three are on a CPU, and those of calls have tracks of their own. */
export const STATES = [
  { title: "Running", color: "--running" },
  { title: "Spinning", color: "--spin" },
  { title: "Overhead", color: "--overhead" },
  { title: "Waiting", color: "--waiting" },
  { title: "Preempted", color: "--preempted" },
  { title: "Other off-CPU", color: "--off-cpu" },
  { title: "Reading", color: "--counter" },
  { title: "Writing", color: "--preempted" },
  { title: "Other I/O", color: "--off-cpu" },
  { title: "In a GPU call", color: "--counter" },
  { title: "In MPI", color: "--counter" },
  { title: "Waiting for a late rank", color: "--slow" },
] as const;
export const FIRST_OFF_CPU = 3;

export interface Named {
  title: string;
  detail?: string;
  /** That keeps it alone. */
  filter?: string;
}

export interface Track extends Named {
  id: number;
  kind: "states" | "load" | "intervals" | "marks" | "values" | "layers";
  /** The track that it stands under. */
  parent?: number;
  /** An index of `groups`. */
  group?: number;
  /** A thread, process or CPU has one; other tracks have none. */
  life?: Range;
  /** Its place, if that does not go by its start. */
  rank?: number;
  /** Of the metric that was asked for. */
  amount?: number | null;
  /** All of its time off the CPU is known, so for the rest it ran. */
  hasWaits?: boolean;
  isDropped?: boolean;
  /** It has no samples at all. */
  isEmpty?: boolean;
  /** How many CPUs a load may fill; 0 if that is unknown. */
  capacity?: number;
  levelCount?: number;
  slowAbove?: number;
  /** The names of the shares that make up its whole, from the bottom up. */
  layers?: string[];
  /** After each value. */
  suffix?: string;
  unit?: Unit;
  /** Its values are what the analysis is about. */
  leads?: boolean;
}

export interface Tracks {
  /** What the rows stand for. Tracks have other ids under each. */
  rows: string;
  tracks: Track[];
  groups: Named[];
  /** Those that occur. */
  states: number[];
  pauses: Range[];
}

/** Times in here are nanoseconds, and lists are flat. The functions below read them. */
export interface Contents {
  states?: number[][];
  kept?: number[][];
  waits?: number[];
  /** The sample that follows the stretch. */
  next?: { state: number; isKept: boolean };
  levels?: number[][];
  values?: (number | null)[];
  /** In percent, by layer and bin. */
  layers?: (number | null)[][];
}

export interface Stretch {
  begin: number;
  end: number;
  binCount: number;
  tracks: Record<number, Contents>;
  texts: string[];
  criticalPath: number[];
}

export interface Moment {
  /** Innermost first. */
  stack?: string[];
  /** When the stack was sampled, if that was at another time. */
  sampled?: number;
  syncObject?: string;
  blocker?: string;
  blockerThread?: string;
  /** Of calls, and how long each took. */
  callee?: string;
  file?: string;
  latency?: number;
  wait?: { begin: number; end: number; waker: number; release: number } | null;
}

const NS = 1e-9;

export function rangeOf(stretch: Stretch): Range {
  return [stretch.begin * NS, stretch.end * NS];
}

export function binRange(stretch: Stretch, bin: number): Range {
  const length = (stretch.end - stretch.begin) / stretch.binCount;
  return [(stretch.begin + bin * length) * NS, (stretch.begin + (bin + 1) * length) * NS];
}

/** Visits each run of bins with the mean number of threads that were in the state. */
export function readAmounts(
  stretch: Stretch,
  packed: number[],
  visit: (begin: number, end: number, mean: number) => void,
): void {
  const length = (stretch.end - stretch.begin) / stretch.binCount;
  let begin = stretch.begin;
  let amount = 0;
  for (const number of packed) {
    const count = number < 0 ? -number : 1;
    amount = number < 0 ? amount : number;
    if (amount > 0) visit(begin * NS, (begin + count * length) * NS, amount / length);
    begin += count * length;
  }
}

function readRecords<T>(list: number[], size: number, read: (at: (i: number) => number) => T): T[] {
  return Array.from({ length: list.length / size }, (_, record) =>
    read((i) => list[record * size + i] as number),
  );
}

export function readWaits(list: number[]) {
  return readRecords(list, 6, (at) => ({
    range: [at(0) * NS, at(1) * NS] as Range,
    state: at(2),
    isKept: at(3) > 0,
    waker: at(4),
    release: at(5) * NS,
  }));
}

/** A bar may stand for several intervals. Then its length and texts are those of the longest. */
export function readBars(stretch: Stretch, list: number[]) {
  return readRecords(list, 9, (at) => ({
    range: [at(0) * NS, at(1) * NS] as Range,
    count: at(2),
    busy: at(3) * NS,
    isKept: at(4) > 0,
    length: at(5) * NS,
    name: stretch.texts[at(6)] as string,
    details: stretch.texts[at(7)] as string,
    topic: at(8),
  }));
}

export type Bar = ReturnType<typeof readBars>[number];

export function readCriticalPath(stretch: Stretch) {
  return readRecords(stretch.criticalPath, 3, (at) => ({
    range: [at(0) * NS, at(1) * NS] as Range,
    track: at(2),
  }));
}
