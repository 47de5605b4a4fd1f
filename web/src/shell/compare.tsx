/* Chooses the baseline: the result that the open one is compared with. */
import type { JSX } from "preact";
import { go, usePlace } from "../data/place";
import { IconButton } from "../parts/icon";
import { useProject } from "../project/project";

export function ComparePicker({ name }: { name: string }): JSX.Element | null {
  const baseline = usePlace().get("baseline");
  const results = useProject()?.results ?? [];
  const usable = results.filter(({ state }) => state === "whole" || state === "cut");
  const others = new Set([baseline ?? name, ...usable.map((result) => result.name)]);
  others.delete(name);
  if (others.size === 0 && !baseline) return null;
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
          <IconButton
            icon="swap"
            label="Swap the two results"
            act={() => go({ r: baseline, baseline: name })}
          />
          <IconButton icon="close" label="Stop comparing" act={() => go({ baseline: undefined })} />
        </>
      )}
    </div>
  );
}
