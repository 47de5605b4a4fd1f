/* A ratio's value, marked by whether it matters and how far to trust it. */
import "./ratio.css";
import type { JSX } from "preact";
import { format, type Unit, type Value } from "../data/format";
import type { Ratio } from "../data/result";

export interface Trust {
  /** In the value's unit. */
  margin: number | null;
  flagged: boolean;
  uncertain: boolean;
}

function explain(ratio: Ratio, { margin, flagged, uncertain }: Trust): string {
  const sentences = [
    margin && `± ${format(margin, ratio.unit)}${uncertain ? ", which is too wide to act on" : ""}.`,
    flagged && "It is past its threshold.",
    ratio.coverage < 1 && `Counted for ${Math.floor(100 * ratio.coverage)}% of the time.`,
    ratio.spansGroups && "Its events counted at different times.",
  ];
  return sentences.filter(Boolean).join(" ");
}

export function RatioValue(props: {
  ratio: Ratio;
  value: Value | undefined;
  trust: Trust;
  unit?: Unit;
}): JSX.Element {
  const { ratio, value, trust, unit = ratio.unit } = props;
  const classes = ["ratio", trust.flagged && "past-threshold", trust.uncertain && "uncertain"];
  return (
    <span class={classes.filter(Boolean).join(" ")} title={explain(ratio, trust)}>
      {trust.flagged && "\u2691 "}
      {trust.uncertain && "~"}
      {format(value, unit)}
    </span>
  );
}
