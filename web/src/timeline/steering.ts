/* The range that is shown and the ranges that are selected. Both live in the URL. */
import { useEffect, useRef, useState } from "preact/hooks";
import { backend } from "../data/backend";
import { adjust, go, usePlace } from "../data/place";
import { useResult } from "../data/result";
import type { Range } from "./answers";
import { fit, lengthOf, parseRanges, shifted, spellRange, stretched } from "./scale";

export interface Steering {
  run: Range;
  shown: Range;
  selection: Range[];
  show(range: Range): void;
  /** About the middle, unless a moment is given. */
  zoom(factor: number, pivot?: number): void;
  /** By a share of what is shown. */
  pan(share: number): void;
  select(ranges: Range[]): void;
}

export function useSteering(): Steering {
  const place = usePlace();
  const result = useResult();
  const run: Range = [result.begin, Math.max(result.end, result.begin + 1e-6)];
  const read = (text: string) => fit(parseRanges([text], run)[0] ?? run, run);
  /* A wheel turns faster than a browser lets the URL change, so that follows later. */
  const [ahead, setAhead] = useState<string>();
  const shown = read(ahead ?? place.get("timeline-zoom") ?? "");
  const latest = useRef(shown);
  latest.current = shown;
  useEffect(() => {
    if (ahead === undefined) return;
    const timer = setTimeout(() => {
      adjust({ "timeline-zoom": ahead });
      setAhead(undefined);
    }, 150);
    return () => clearTimeout(timer);
  }, [ahead]);
  const show = (wanted: Range) => {
    const range = fit(wanted, run);
    const text = range === run ? "" : spellRange(range, 50000);
    latest.current = read(text);
    setAhead(text);
  };
  return {
    run,
    shown,
    selection: parseRanges(place.list("time-filter"), run),
    show,
    zoom: (factor, pivot = latest.current[0] + lengthOf(latest.current) / 2) =>
      show(stretched(latest.current, factor, pivot)),
    pan: (share) => show(shifted(latest.current, share * lengthOf(latest.current))),
    select(ranges) {
      /* An exported file cannot filter. */
      if (backend.contents) return show(ranges.at(-1) ?? run);
      /* An end that was rounded could leave out the last moments of the run. */
      const texts = ranges.map((range) =>
        spellRange(range, 1000).replace(/[^:]*$/, (end) => (range[1] < run[1] ? end : "")),
      );
      go({ "time-filter": texts.includes("0:") ? undefined : texts });
    },
  };
}

export function zoomToSelection({ selection, show }: Steering): void {
  if (selection.length === 0) return;
  const bounds: Range = [Math.min(...selection.flat()), Math.max(...selection.flat())];
  show(stretched(bounds, 1.1, bounds[0] + lengthOf(bounds) / 2));
}

/** Does what a key stands for, and says whether it stands for anything. */
export function steerByKey(steering: Steering, key: string, pivot?: number): boolean {
  const act = new Map<string, (() => void) | false>([
    ["w", () => steering.zoom(0.7, pivot)],
    ["s", () => steering.zoom(1 / 0.7, pivot)],
    ["a", () => steering.pan(-0.12)],
    ["d", () => steering.pan(0.12)],
    ["z", () => zoomToSelection(steering)],
    ["x", () => steering.select([steering.shown])],
    ["escape", steering.selection.length > 0 && (() => steering.select([]))],
  ]).get(key.toLowerCase());
  if (act) act();
  return Boolean(act);
}
