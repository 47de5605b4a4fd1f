/* The columns of ratios in a listing. They open level by level, together with those of the grids. */
import type { JSX } from "preact";
import { adjust, usePlace } from "../data/place";
import { useResult, type Ratio } from "../data/result";
import { wholeOf } from "../grid/blocks";
import { toggled } from "../grid/header";
import { Help } from "../parts/help";
import { RatioValue } from "../parts/ratio";
import type { Amounts } from "./answers";

/** Plain counts would take the room of the code. */
export function useShownRatios(hasRatios: boolean): Ratio[] {
  const { ratios } = useResult();
  const expanded = usePlace().list("expand");
  const isShown = ({ title, isDefault, unit }: Ratio): boolean => {
    const whole = wholeOf(title, ratios) as Ratio | undefined;
    return whole
      ? expanded.includes(whole.title) && isShown(whole)
      : isDefault && unit !== "number";
  };
  return hasRatios ? ratios.filter(isShown) : [];
}

export function RatioTitles({ shown }: { shown: Ratio[] }): JSX.Element {
  const { ratios } = useResult();
  const expanded = usePlace().list("expand");
  const titles = shown.map((ratio) => {
    const { title, ownTitle } = ratio;
    const isExpanded = expanded.includes(title);
    return (
      <span role="columnheader" class="amount of-ratio" aria-label={title}>
        <small class="clipped" title={title}>
          {ratio.brief}
        </small>
        <span>
          <Help title={title} />
          {ratios.some((part) => wholeOf(part.title, ratios) === ratio) && (
            <button
              class="quiet"
              aria-label={`Parts of ${ownTitle}`}
              aria-expanded={isExpanded}
              onClick={() => adjust({ expand: toggled(expanded, title) })}
            >
              {isExpanded ? "«" : "»"}
            </button>
          )}
        </span>
      </span>
    );
  });
  return <>{titles}</>;
}

export function RatioCells({ shown, amounts }: { shown: Ratio[]; amounts?: Amounts }): JSX.Element {
  const { ratios } = useResult();
  const cells = shown.map((ratio) => {
    const cell = amounts?.ratios?.[ratios.indexOf(ratio)];
    return (
      <span role="gridcell" class="amount of-ratio">
        {cell && <RatioValue ratio={ratio} value={cell[0]} trust={cell[1]} />}
      </span>
    );
  });
  return <>{cells}</>;
}
