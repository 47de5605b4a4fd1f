/* The graph to show. The whole one is always at hand, so a zoom shows at once, and works where no
 * server answers; the answer for the zoom and the search then takes its place. */
import { useMemo, useRef } from "preact/hooks";
import { useAnswer, type Answer } from "../data/backend";
import { spell, type Parameters } from "../data/place";
import { follow, growGraph, type Frame, type FlameAnswer, type Graph } from "./graph";

export interface Zoomed {
  graph: Graph;
  zoom: Frame;
  /** The frame of the zoom is not there, and `zoom` is the nearest that is. */
  isAstray: boolean;
}

function useGraph(parameters: Parameters | undefined): Answer<Graph> {
  const answer = useAnswer<FlameAnswer>("flame", parameters);
  const value = useMemo(() => answer.value && growGraph(answer.value), [answer.value]);
  return { ...answer, value };
}

export function useZoomed(question: Parameters, path: string, search: string): Answer<Zoomed> {
  const whole = useGraph(question);
  const fine = useGraph(path || search ? { ...question, zoom: path, search } : undefined);
  const key = spell(question);
  const last = useRef<{ key: string; graph: Graph }>();
  const isStale = whole.isStale || fine.isStale;

  if (fine.value && !fine.isStale) {
    const graph = fine.value;
    last.current = { key, graph };
    const { frame, isWhole } = follow(graph, path);
    const isThere = isWhole || graph.hasWholeZoom;
    const zoom = isWhole ? frame : (graph.frames[graph.zoom] as Frame);
    return { value: { graph, zoom, isAstray: !isThere }, isStale: false };
  }
  if (!whole.value) return { refusal: whole.refusal, isStale };
  const choices = [fine.isStale && last.current?.key === key && last.current.graph, whole.value]
    .filter((graph) => !!graph)
    .map((graph) => ({ graph, ...follow(graph, path) }));
  const { graph, frame, isWhole } =
    choices.find((choice) => choice.isWhole && choice.frame.depth >= choice.graph.zoom) ??
    (choices.at(-1) as (typeof choices)[0]);
  return { value: { graph, zoom: frame, isAstray: !isWhole && !isStale }, isStale };
}
