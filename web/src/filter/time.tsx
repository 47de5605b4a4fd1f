import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { formatSeconds } from "../data/format";
import { go, usePlace } from "../data/place";
import { useResult } from "../data/result";
import { Icon } from "../parts/icon";
import { readRanges, type Range } from "./conditions";

function objection(ranges: Range[]): string | undefined {
  if (ranges.flat().some((text) => !/^\d*\.?\d*$/.test(text) || text === "."))
    return "Give seconds from the start of the run, such as 2.5.";
  if (ranges.some(([begin, end]) => end && Number(end) <= Number(begin)))
    return "A range must end after it begins.";
}

export function TimeForm({ close }: { close: () => void }): JSX.Element {
  const result = useResult();
  const given = readRanges(usePlace().list("time-filter"));
  const [ranges, setRanges] = useState<Range[]>(given.length > 0 ? given : [["", ""]]);
  const fault = objection(ranges);
  const apply = (chosen: Range[]) => {
    go({ "time-filter": chosen.filter((ends) => ends.join("")).map((ends) => ends.join(":")) });
    close();
  };
  const field = (range: Range, index: number, end: 0 | 1) => (
    <label>
      {end ? "to " : "From "}
      <input
        inputMode="decimal"
        placeholder={(end ? result.end : result.begin).toFixed(3)}
        value={range[end]}
        onInput={({ currentTarget }) =>
          setRanges(ranges.with(index, range.with(end, currentTarget.value.trim()) as Range))
        }
      />
    </label>
  );
  return (
    <form class="filter-time" onSubmit={(event) => (event.preventDefault(), apply(ranges))}>
      {ranges.map((range, index) => (
        <div class="filter-line">
          {field(range, index, 0)}
          {field(range, index, 1)}
          seconds
          {ranges.length > 1 && (
            <button
              type="button"
              class="quiet"
              aria-label="Remove this range"
              onClick={() => setRanges(ranges.toSpliced(index, 1))}
            >
              <Icon name="close" />
            </button>
          )}
        </div>
      ))}
      <p class={fault ? "filter-fault" : "muted"} role="status">
        {fault ??
          `The run ended at ${formatSeconds(result.end)}. You can also drag in the timeline.`}
      </p>
      <div class="filter-line">
        <button class="primary" disabled={!!fault}>
          Apply
        </button>
        <button type="button" onClick={() => apply([])}>
          Whole run
        </button>
        <button type="button" class="quiet" onClick={() => setRanges([...ranges, ["", ""]])}>
          Add a range
        </button>
      </div>
    </form>
  );
}
