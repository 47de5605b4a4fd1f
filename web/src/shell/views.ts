/* The tabs of a result. */
import type { FunctionComponent } from "preact";
import { SummaryView } from "../summary/view";

export interface View {
  /** In the URL. */
  name: string;
  title: string;
  Component: FunctionComponent;
  /** Whether the timeline stands under it. */
  hasTimeline?: boolean;
}

/* In this order: Summary, Bottom-up, Top-down, Caller/Callee, Flame Graph, Platform, Source. */
export const views: View[] = [{ name: "summary", title: "Summary", Component: SummaryView }];
