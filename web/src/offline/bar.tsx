/* In an exported file, this stands in for the filter bar. It says what the file is about, and
 * undoes any step to another filter, mode or result, for which the file has no numbers. */
import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { useAnswer, type Contents } from "../data/backend";
import { adjust, spell, usePlace } from "../data/place";
import { useResult } from "../data/result";
import { Chip, Kept, type Filters } from "../filter/bar";
import { describeRanges, readCondition, readRanges } from "../filter/conditions";
import { Dropdown } from "../filter/dropdown";
import { describeModes } from "../filter/modes";
import { Icon } from "../parts/icon";
import { Sentence } from "../parts/notice";
import { NEEDS_SERVER } from "./backend";

/** Whether a step was just undone. */
export function useFixedScope(contents: Contents | undefined): boolean {
  const place = usePlace();
  const [undoneAt, setUndoneAt] = useState<string>();
  useLayoutEffect(() => {
    const own = contents && { ...contents.scope, baseline: undefined };
    if (!own || spell(own, place.text) === spell({}, place.text)) return;
    setUndoneAt(place.get("r") && spell(own, place.text));
    adjust(own);
  }, [place.text]);
  return undoneAt === place.text;
}

function About({ hasSource }: Contents): JSX.Element {
  return (
    <div class="filter-time" tabIndex={-1}>
      <p>This page is one file, and loads nothing. Sorting, opening rows and zooming work.</p>
      <p>
        It has the largest rows and frames{hasSource && ", and the source of the hottest functions"}
        . Smaller ones are left out, but count in every total. The timeline gets no finer when you
        zoom.
      </p>
      <p class="muted">
        Filters, modes, comparing{!hasSource && ", source"} and assembly need the result itself, and{" "}
        <code>attune gui</code>.
      </p>
    </div>
  );
}

export function FileBar(props: { contents: Contents; isUndone: boolean }): JSX.Element {
  const place = usePlace();
  const conditions = place.list("filter").map(readCondition);
  const ranges = readRanges(place.list("time-filter"));
  const isSet = conditions.length + ranges.length > 0;
  const modes = describeModes(place, useResult());
  const { value } = useAnswer<Filters>("filters", isSet ? {} : undefined);
  const time = { text: `${place.list("time-filter")}`, column: "Time", isNegated: false };
  return (
    <section aria-label="Filters">
      <div class="filter-bar">
        <Icon name="filter" isFilled={isSet} />
        <span>{isSet ? "A filtered part of the run:" : "The whole run"}</span>
        <div class="filter-chips" role="list">
          {conditions.map((condition) => (
            <Chip condition={condition} />
          ))}
          {ranges.length > 0 && <Chip condition={{ ...time, value: describeRanges(ranges) }} />}
        </div>
        <div class="filter-end">
          {modes && <span class="badge">{modes}</span>}
          {value && <Kept {...value} />}
          <Dropdown title="About this file">{() => <About {...props.contents} />}</Dropdown>
        </div>
      </div>
      {props.isUndone && (
        <p class="filter-trouble" role="alert">
          An exported file cannot filter, change modes or compare, so that was not done.{" "}
          <Sentence text={NEEDS_SERVER} />
        </p>
      )}
    </section>
  );
}
