/* What the open result offers. Views are drawn from this, and know no analysis by name. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Unit } from "./format";
import { usePlace } from "./place";

export interface Metric {
  /** A part of another is "Whole:Part". */
  title: string;
  ownTitle: string;
  /** For where the title is too long. */
  brief?: string;
  /** "none" if it could not be measured. */
  unit: Unit;
  isDefault: boolean;
}

/** It is worked out from each row's sums, and cannot be the Data of Interest. */
export interface Ratio extends Metric {
  /** The least share of the time for which one of its events was counted. */
  coverage: number;
  spansGroups: boolean;
}

export interface Grouping {
  name: string;
  title: string;
  isOfFrames: boolean;
  hasData: boolean;
}

export interface Result {
  name: string;
  analysis: string;
  program: string;
  begin: number;
  end: number;
  metrics: Metric[];
  ratios: Ratio[];
  groupings: Grouping[];
  /** The Data of Interest, Bottom-up's levels and the timeline's rows, until others are chosen. */
  interest: string;
  levels: string;
  timelineRows: string;
  /** Those that it was collected with, by their options' names. */
  modes: Record<string, string>;
  /** What each title means. */
  glossary: Record<string, string>;
}

export const ResultContext = createContext<Result>(undefined as never);

export function useResult(): Result {
  return useContext(ResultContext);
}

export function isRatio(metric: Metric | undefined): metric is Ratio {
  return !!metric && "coverage" in metric;
}

/** All that can have a column in a grid. */
export function useMetricsAndRatios(): Metric[] {
  const { metrics, ratios } = useResult();
  return [...metrics, ...ratios];
}

/** The Data of Interest: the starred metric, which drives shares, the flame graph and hot lines. */
export function useInterest(): Metric {
  const { metrics, interest } = useResult();
  const title = usePlace().get("metric");
  const measured = metrics.filter((metric) => metric.unit !== "none");
  const named = (wanted?: string) => measured.find((metric) => metric.title === wanted);
  return (named(title) ?? named(interest) ?? measured[0] ?? metrics[0]) as Metric;
}
