/* Between seconds and pixels, and ranges as the URL spells them. */
import type { Range } from "./answers";

const SHORTEST_ZOOM = 2e-6;

export function clamp(value: number, [low, high]: Range): number {
  return Math.min(Math.max(value, low), high);
}

export function lengthOf([begin, end]: Range): number {
  return end - begin;
}

export class Scale {
  /** The seconds in a pixel. */
  readonly step: number;

  constructor(
    readonly range: Range,
    readonly width: number,
  ) {
    this.step = lengthOf(range) / Math.max(width, 1);
  }

  x(time: number): number {
    return (time - this.range[0]) / this.step;
  }

  /** The pixels of a range, cut off just outside the canvas. */
  span([begin, end]: Range): Range {
    const room: Range = [-4, this.width + 4];
    return [clamp(this.x(begin), room), clamp(this.x(end), room)];
  }

  time(x: number): number {
    return this.range[0] + x * this.step;
  }

  /** With as many decimals as tell one pixel from the next. */
  spell(time: number): string {
    return time.toFixed(clamp(Math.ceil(-Math.log10(this.step)), [3, 9]));
  }

  /** Round times that stand some way apart, with their labels. */
  ticks(): { time: number; label: string }[] {
    const least = this.step * (60 + 7 * this.spell(this.range[1]).length);
    const power = 10 ** Math.floor(Math.log10(least));
    const gap = power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
    const decimals = Math.max(Math.ceil(-Math.log10(gap) - 1e-9), 0);
    const ticks = [];
    for (let i = Math.ceil(this.range[0] / gap); i * gap <= this.range[1]; i++)
      ticks.push({ time: i * gap, label: `${(i * gap).toFixed(decimals)}s` });
    return ticks;
  }
}

/** The nearest range that can be shown of a run. */
export function fit(wanted: Range, run: Range): Range {
  const length = Math.min(Math.max(lengthOf(wanted), SHORTEST_ZOOM), lengthOf(run));
  const begin = clamp((wanted[0] + wanted[1] - length) / 2, [run[0], run[1] - length]);
  return length === lengthOf(run) ? run : [begin, begin + length];
}

/** Longer by a factor, with one moment staying in its place. */
export function stretched(range: Range, factor: number, pivot: number): Range {
  const bounded = Math.max(factor, Math.min(SHORTEST_ZOOM / lengthOf(range), 1));
  return [pivot + (range[0] - pivot) * bounded, pivot + (range[1] - pivot) * bounded];
}

export function shifted([begin, end]: Range, seconds: number): Range {
  return [begin + seconds, end + seconds];
}

/** From BEGIN:END with commas between several, as -time-filter takes them. */
export function parseRanges(texts: string[], run: Range): Range[] {
  return texts
    .flatMap((text) => text.split(","))
    .map((text): Range => {
      const [begin, end] = text.split(":");
      return [clamp(Number(begin), run), clamp(end === "" ? run[1] : Number(end), run)];
    })
    .filter((range) => lengthOf(range) > 0);
}

/** Exact to one of so many parts of the range. */
export function spellRange(range: Range, parts: number): string {
  const scale = new Scale(range, parts);
  return range.map((time) => scale.spell(time).replace(/\.?0+$/, "")).join(":");
}
