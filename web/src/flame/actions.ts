/* What can be done with a frame. */
import { go, type Parameters, type Place } from "../data/place";
import type { MenuItem } from "../parts/floating";
import { isMarker, toSource } from "../stacks/code";
import { pathOf, type Frame, type Graph } from "./graph";

export function zoomTo(frame: Frame): void {
  go({ "flame-zoom": pathOf(frame) });
}

/** Undefined if it has none. What has vanished has its source in the baseline. */
export function sourceOf(frame: Frame, place: Place): Parameters | undefined {
  if (!frame.label.kind || isMarker(frame.label)) return undefined;
  const result = frame.total[0] ? {} : { r: place.get("baseline"), baseline: undefined };
  return { ...toSource(frame.label), ...result };
}

export function sourceOpener(frame: Frame, place: Place): (() => void) | undefined {
  const source = sourceOf(frame, place);
  return source && (() => go(source));
}

function filters(graph: Graph, frame: Frame, place: Place): MenuItem[] {
  const { kind, name, fullName } = frame.label;
  const isLeaf = graph.isInverted && !frame.parent?.label.kind;
  const column = !kind ? "thread" : isLeaf ? "function" : "function-stack";
  /* The full name tells overloads apart, but may differ between two builds. */
  const value = !kind || name.startsWith("[") || place.get("baseline") ? name : fullName;
  const present = place.list("filter");
  /* Equalities on one column are alternatives, so one more would let more through. */
  const others = present.filter((filter) => !filter.startsWith(`${column}=`));
  const offer = (label: string, filter: string[]) => ({
    label,
    act: frame.parent && (() => go({ filter })),
  });
  return [
    offer("Filter in by selection", [...others, `${column}=${value}`]),
    offer("Filter out by selection", [...present, `${column}!=${value}`]),
  ];
}

export function menuOf(graph: Graph, frame: Frame, place: Place): MenuItem[] {
  const { kind, name, fullName } = frame.label;
  return [
    { label: "Zoom in", act: () => zoomTo(frame) },
    { label: "View source", act: sourceOpener(frame, place) },
    {
      label: "Show in Caller/Callee",
      act: kind && (() => go({ view: "caller-callee", focus: name })),
    },
    { label: "Highlight everywhere", act: kind && (() => go({ "flame-search": name })) },
    ...filters(graph, frame, place),
    { label: "Copy name", act: () => void navigator.clipboard.writeText(fullName || name) },
  ];
}
