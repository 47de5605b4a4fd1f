/* Chooses the baseline: the result that the open one is compared with. */
import type { JSX } from "preact";
import { go, usePlace } from "../data/place";
import { IconButton } from "../parts/icon";
import { useProject } from "../project/project";

/** What means the same in both results, unlike a selection. */
const KEPT_BY_SWAP = ["view", "metric", "group-by", "source-object"];

export function ComparePicker({ name }: { name: string }): JSX.Element | null {
  const place = usePlace();
  const baseline = place.get("baseline");
  const results = useProject()?.results ?? [];
  const usable = results.filter(({ state }) => state === "whole" || state === "cut");
  const others = new Set([baseline ?? name, ...usable.map((result) => result.name)]);
  others.delete(name);
  if (others.size === 0 && !baseline) return null;
  const swap = () => {
    const kept = Object.fromEntries(KEPT_BY_SWAP.map((key) => [key, place.list(key)]));
    location.hash = place.hrefAfresh({ ...kept, r: baseline, baseline: name });
  };
  return (
    <div class="compare" role="group" aria-label="Comparison">
      {baseline && <span class="muted">against</span>}
      <select
        aria-label="Baseline"
        class={baseline ? "chosen" : undefined}
        value={baseline ?? ""}
        onChange={(event) => go({ baseline: event.currentTarget.value })}
      >
        <option value="" hidden>
          Compare with…
        </option>
        {[...others].sort().map((other) => (
          <option value={other}>{other}</option>
        ))}
      </select>
      {baseline && (
        <>
          <IconButton icon="swap" label="Swap the two results" act={swap} />
          <IconButton icon="close" label="Stop comparing" act={() => go({ baseline: undefined })} />
        </>
      )}
    </div>
  );
}
