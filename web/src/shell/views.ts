/* The tabs of a result. */
import type { FunctionComponent } from "preact";
import { BottomUp, CallerCallee, TopDown } from "../grid/tabs";
import { SourceView } from "../source/view";
import { SummaryView } from "../summary/view";
import { Timeline } from "../timeline/timeline";
import { FlameGraph } from "../flame/view";

export interface View {
  /** In the URL. */
  name: string;
  title: string;
  Component: FunctionComponent;
  /** Whether the timeline stands under it. */
  hasTimeline?: boolean;
}

export const views: View[] = [
  { name: "summary", title: "Summary", Component: SummaryView },
  { name: "bottom-up", title: "Bottom-up", Component: BottomUp, hasTimeline: true },
  { name: "top-down", title: "Top-down", Component: TopDown, hasTimeline: true },
  { name: "caller-callee", title: "Caller/Callee", Component: CallerCallee },
  { name: "flame-graph", title: "Flame Graph", Component: FlameGraph, hasTimeline: true },
  { name: "platform", title: "Platform", Component: Timeline },
  { name: "source", title: "Source", Component: SourceView },
];
