/* The controls above the timeline, and its legend. */
import type { JSX } from "preact";
import { go, usePlace } from "../data/place";
import { useInterest, useResult } from "../data/result";
import { Icon, type IconName } from "../parts/icon";
import { STATES, type Tracks } from "./answers";
import { lengthOf } from "./scale";
import { zoomToSelection, type Steering } from "./steering";
import { Swatch } from "./tip";

/** One of some values of a name in the URL, of which "" is the usual. */
function Choice(props: {
  name: string;
  label: string;
  options: Record<string, string>;
}): JSX.Element {
  return (
    <select
      aria-label={props.label}
      title={props.label}
      value={usePlace().get(props.name) ?? ""}
      onChange={(event) => go({ [props.name]: event.currentTarget.value })}
    >
      {Object.entries(props.options).map(([value, title]) => (
        <option value={value}>{title}</option>
      ))}
    </select>
  );
}

const ROWS = {
  thread: "Threads",
  process: "Processes",
  rank: "Ranks",
  host: "Hosts",
  cpuid: "CPUs",
};
const OF_JOBS = ["rank", "host"];

export function RowControls({ tracks }: { tracks?: Tracks }): JSX.Element {
  const isOn = usePlace().get("critical-path") === "on";
  const { timelineRows, groupings } = useResult();
  const has = (name: string) => groupings.some((other) => other.name === name && other.hasData);
  const rows = Object.entries(ROWS)
    .filter(([name]) => !OF_JOBS.includes(name) || has(name))
    .map(([name, title]) => [name === timelineRows ? "" : name, title] as const);
  const isNumbered = [...OF_JOBS, "cpuid"].includes(tracks?.rows ?? "");
  return (
    <>
      <Choice
        name="timeline-rows"
        label="Rows of the timeline"
        options={Object.fromEntries(rows)}
      />
      <Choice
        name="timeline-order"
        label="Order of the timeline"
        options={{
          "": isNumbered ? "By number" : "By start",
          metric: `By ${useInterest().ownTitle}`,
        }}
      />
      {tracks?.tracks.some((track) => track.hasWaits) && (
        <button
          aria-pressed={isOn}
          title="Draw the chain of work and waits that set the elapsed time"
          onClick={() => go({ "critical-path": isOn ? undefined : "on" })}
        >
          Critical path
        </button>
      )}
    </>
  );
}

export function Legend({ tracks }: { tracks?: Tracks }): JSX.Element {
  const entries: { title: string; color: string }[] = STATES.filter((_, state) =>
    tracks?.states.includes(state),
  );
  if (tracks?.tracks.some((track) => track.slowAbove))
    entries.push({ title: "Slow frame", color: "--slow" });
  if (tracks?.pauses.length) entries.push({ title: "Paused", color: "--stripes" });
  if (usePlace().get("filter")) entries.push({ title: "Filtered out", color: "--pale" });
  return (
    <ul class="legend" aria-label="Legend">
      {tracks?.states.length === 0 && (
        <li>No CPU time was measured: rows show only what was alive</li>
      )}
      {entries.map(({ title, color }) => (
        <li>
          <Swatch color={color} />
          {title}
        </li>
      ))}
    </ul>
  );
}

export function ZoomControls({ steering }: { steering: Steering }): JSX.Element {
  const { run, shown, selection } = steering;
  const isZoomed = lengthOf(shown) < lengthOf(run);
  const buttons: [IconName, string, string, boolean, () => void][] = [
    ["left", "Earlier", "A, or Shift and the wheel", shown[0] > run[0], () => steering.pan(-0.5)],
    ["right", "Later", "D, or Shift and the wheel", shown[1] < run[1], () => steering.pan(0.5)],
    ["plus", "Zoom in", "W, or Ctrl and the wheel", true, () => steering.zoom(0.5)],
    ["minus", "Zoom out", "S, or Ctrl and the wheel", isZoomed, () => steering.zoom(2)],
    [
      "inward",
      "Zoom to the selection",
      "Z; drag to select",
      selection.length > 0,
      () => zoomToSelection(steering),
    ],
    ["outward", "Show the whole run", "", isZoomed, () => steering.show(run)],
  ];
  return (
    <div class="zoom" role="group" aria-label="Zoom">
      {buttons.map(([icon, label, how, isEnabled, act]) => (
        <button
          class="quiet"
          aria-label={label}
          title={how ? `${label} (${how})` : label}
          disabled={!isEnabled}
          onClick={act}
        >
          <Icon name={icon} />
        </button>
      ))}
    </div>
  );
}
