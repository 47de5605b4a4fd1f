/* Ranges of time, as they are dragged and as they stay. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { formatDuration } from "../data/format";
import type { Range } from "./answers";
import { clamp, lengthOf, type Scale } from "./scale";
import type { Steering } from "./steering";

/** In pixels: how near an edge is grabbed, and how far a click may slip. */
const SLACK = 4;

interface Drag {
  /** The end that stays, and the one that follows the pointer. */
  anchor: number;
  time: number;
  /** The ranges that stay as they are. */
  others: Range[];
}

export function useDrag(steering: Steering, scale: Scale) {
  const { selection } = steering;
  const [drag, setDrag] = useState<Drag>();
  const timeAt = (x: number) => clamp(scale.time(x), steering.shown);
  const edgeAt = (x: number) =>
    selection
      .flatMap((range) => [0, 1].map((side) => ({ range, side })))
      .find(({ range, side }) => Math.abs(scale.x(range[side] as number) - x) <= SLACK);
  const rangesOf = ({ anchor, time, others }: Drag): Range[] | undefined =>
    Math.abs(anchor - time) < SLACK * scale.step
      ? undefined
      : [...others, [Math.min(anchor, time), Math.max(anchor, time)]];
  const dragged = drag && rangesOf(drag);
  return {
    ranges: dragged ?? selection,
    isDragging: Boolean(dragged),
    isOnEdge: (x: number) => Boolean(edgeAt(x)),
    begin(x: number, adds: boolean) {
      const edge = edgeAt(x);
      setDrag({
        anchor: edge?.range[1 - edge.side] ?? timeAt(x),
        time: edge?.range[edge.side] ?? timeAt(x),
        others: edge || adds ? selection.filter((range) => range !== edge?.range) : [],
      });
    },
    move: (x: number) => setDrag((old) => old && { ...old, time: timeAt(x) }),
    end(x: number) {
      const ranges = drag && rangesOf({ ...drag, time: timeAt(x) });
      if (ranges) steering.select(ranges);
      setDrag(undefined);
    },
    cancel: () => setDrag(undefined),
  };
}

/** Veils what lies outside the ranges, and marks their edges and lengths. */
export function Selection({ ranges, scale }: { ranges: Range[]; scale: Scale }): JSX.Element {
  const sorted = ranges.toSorted((a, b) => a[0] - b[0]);
  const place = (range: Range) => {
    const [left, right] = scale.span(range);
    return { left, width: Math.max(right - left, 0) };
  };
  const gaps: Range[] = [];
  let reached = -Infinity;
  for (const [begin, end] of sorted.length > 0 ? [...sorted, [Infinity, Infinity] as Range] : []) {
    gaps.push([reached, begin]);
    reached = Math.max(reached, end);
  }
  return (
    <>
      {gaps.map((gap) => (
        <div class="veil" style={place(gap)} />
      ))}
      {sorted
        .filter(([begin, end]) => end > scale.range[0] && begin < scale.range[1])
        .map((range) => (
          <div class="selection" style={place(range)}>
            <span>{formatDuration(lengthOf(range))}</span>
          </div>
        ))}
    </>
  );
}
