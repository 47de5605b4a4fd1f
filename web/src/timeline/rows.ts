/* The order of the tracks, and where each stands. */
import type { Named, Track, Tracks } from "./answers";

export const RULER_HEIGHT = 22;
export const LEVEL_HEIGHT = 16;
const MOST_TRACKS_ABOVE = 32;

export interface Row {
  label: Named;
  /** A heading has none. */
  track?: Track;
  indent: number;
  top: number;
  height: number;
  /** It stays under the ruler while the others scroll. */
  isPinned: boolean;
}

/** The heights of rows, from roomy to dense. */
const SIZES = [
  { whole: 96, load: 56, states: 44, values: 60 },
  { whole: 56, load: 34, states: 28, values: 40 },
  { whole: 34, load: 22, states: 20, values: 28 },
];
type Sizes = (typeof SIZES)[number];

function heightOf({ kind, life, levelCount = 1 }: Track, sizes: Sizes): number {
  if (kind === "intervals" || kind === "marks") return levelCount * LEVEL_HEIGHT + 4;
  return kind === "load" && !life ? sizes.whole : sizes[kind === "layers" ? "values" : kind];
}

function gather<K, T>(items: T[], keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item))?.push(item);
  }
  return groups;
}

/** Those with the largest amounts first, if they have any, and else those that began first.
 * Empty ones, of which a whole system has hundreds, come last. */
function compare(a: Track, b: Track): number {
  const start = (track: Track) => track.rank ?? track.life?.[0] ?? 0;
  const emptiness = Number(a.isEmpty) - Number(b.isEmpty);
  return (b.amount ?? 0) - (a.amount ?? 0) || emptiness || start(a) - start(b) || a.id - b.id;
}

function stack({ tracks, groups }: Tracks, sizes: Sizes, isCompact: boolean): Row[] {
  const rows: Row[] = [];
  let top = RULER_HEIGHT;
  const add = (label: Named, indent: number, track?: Track) => {
    const height = track ? heightOf(track, sizes) : 22;
    const isPinned = rows.length === 0 && track?.kind === "load" && !track.life;
    rows.push({ label, track, indent, top, height, isPinned });
    top += height;
  };
  const owners = tracks.filter((track) => track.life).sort(compare);
  const ownerIds = new Set<number | undefined>(owners.map((track) => track.id));
  const children = gather(
    tracks.filter((track) => !track.life),
    (track) => (ownerIds.has(track.parent) ? track.parent : undefined),
  );
  const addOwner = (owner: Track, indent: number) => {
    add(owner, indent, owner);
    for (const child of children.get(owner.id) ?? []) add(child, indent + 1, child);
  };
  /* Under a grid there is little room, and the threads come before most counters. So they do
   * where the counters are many, as those of each CPU can be. */
  const unowned = children.get(undefined) ?? [];
  const isCrowded = isCompact || unowned.length > MOST_TRACKS_ABOVE;
  const shared = gather(
    unowned,
    ({ kind, leads }) => isCrowded && (kind === "values" || kind === "layers") && !leads,
  );
  for (const track of shared.get(false) ?? []) add(track, 0, track);
  const families = [...gather(owners, (track) => track.group)];
  const total = (members: Track[]) => members.reduce((sum, { amount }) => sum + (amount ?? 0), 0);
  for (const [group, members] of families.sort((a, b) => total(b[1]) - total(a[1]))) {
    const heading = families.length > 1 && members.length > 1 ? groups[group ?? -1] : undefined;
    if (heading) add(heading, 0);
    for (const member of members) addOwner(member, heading ? 1 : 0);
  }
  for (const track of shared.get(true) ?? []) add(track, 0, track);
  return rows;
}

export function bottomOf(rows: Row[]): number {
  const last = rows.at(-1);
  return last ? last.top + last.height + 4 : 0;
}

/** As roomy as lets all rows show in a height, or else dense. */
export function arrange(tracks: Tracks, height: number, isCompact: boolean): Row[] {
  let rows: Row[] = [];
  for (const sizes of SIZES.slice(isCompact ? 1 : 0)) {
    rows = stack(tracks, sizes, isCompact);
    if (bottomOf(rows) <= height) break;
  }
  return rows;
}

/** The rows as a window of some height shows them. */
export class Viewport {
  /** Where the rows that scroll come into sight. */
  readonly ceiling: number;
  readonly shown: Row[];

  constructor(
    readonly rows: Row[],
    readonly scroll: number,
    readonly height: number,
  ) {
    this.ceiling = RULER_HEIGHT + (rows[0]?.isPinned ? rows[0].height : 0);
    this.shown = this.within(this.ceiling + scroll, height + scroll);
  }

  private within(top: number, bottom: number): Row[] {
    return this.rows.filter(
      (row) => row.isPinned || (row.top + row.height > top && row.top < bottom),
    );
  }

  /** Those that are shown and some around them, which stay the same through a little scrolling. */
  get near(): Row[] {
    const step = 200;
    const top = Math.floor(this.scroll / step) * step;
    return this.within(top, top + step + this.height);
  }

  y(row: Row): number {
    return row.isPinned ? row.top : row.top - this.scroll;
  }

  rowAt(y: number): Row | undefined {
    if (y < RULER_HEIGHT) return undefined;
    return this.shown.find((row) => y >= this.y(row) && y < this.y(row) + row.height);
  }
}
