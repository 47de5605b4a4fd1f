/* The project's results, in a side panel that folds to a rail. */
import "./navigator.css";
import type { JSX } from "preact";
import { formatSeconds } from "../data/format";
import { go, spell, usePlace } from "../data/place";
import { Icon } from "../parts/icon";
import { Sentence } from "../parts/notice";
import { usePreference } from "../parts/preference";
import { useProjectState, type Outline } from "./project";

/** From this width on, the panel takes no room that a view needs. */
const WIDE_PX = 1600;

function lastPart(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1) || path;
}

function formatDate(seconds: number): string {
  const [date, now] = [new Date(seconds * 1000), new Date()];
  const time = date.toLocaleTimeString([], {
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });
  if (date.toDateString() === now.toDateString()) return time;
  if (date.getFullYear() !== now.getFullYear()) return date.toLocaleDateString();
  return `${date.toLocaleDateString([], { month: "short", day: "numeric" })}, ${time}`;
}

function Row({ result }: { result: Outline }): JSX.Element {
  const place = usePlace();
  const [open, view] = [place.get("r"), place.get("view")];
  const isShown = result.name === open && view !== "configure";
  const isBaseline = result.name === place.get("baseline");
  const canCompare = open && open !== result.name && view !== "configure";
  /* Filters and selections name things of one result, so only the tab is kept. */
  const href = `#${spell({ r: result.name, view: /^(configure|source)$/.test(view ?? "") ? "" : view })}`;
  const command = `${result.program ?? ""} ${result.arguments ?? ""}`;
  const label = isBaseline ? `Stop comparing with ${result.name}` : `Compare with ${result.name}`;
  return (
    <li>
      <a href={href} aria-current={isShown && "page"}>
        <span class="line">
          <strong class="clipped" title={result.name}>
            {result.name}
          </strong>
          {result.state !== "whole" && (
            <span class={`badge state-${result.state}`} title={result.detail}>
              {result.state}
            </span>
          )}
          {isBaseline && <span class="badge">baseline</span>}
          <span class="spacer" />
          {result.elapsed !== undefined && (
            <span title="Elapsed Time">{formatSeconds(result.elapsed)}</span>
          )}
        </span>
        {result.program && (
          <span class="clipped" title={command}>
            {lastPart(result.program)} {result.arguments}
          </span>
        )}
        <span class="clipped muted" title={new Date(result.date * 1000).toLocaleString()}>
          {[result.isForeign && "another user's", result.analysis, formatDate(result.date)]
            .filter(Boolean)
            .join(" · ")}
        </span>
      </a>
      {canCompare && (
        <button
          class="quiet"
          aria-label={label}
          title={label}
          aria-pressed={isBaseline}
          onClick={() => go({ baseline: isBaseline ? undefined : result.name })}
        >
          <Icon name="compare" />
        </button>
      )}
    </li>
  );
}

export function Navigator(): JSX.Element | null {
  const { project, refusal } = useProjectState();
  const place = usePlace();
  const isConfiguring = place.get("view") === "configure";
  const [choice, choose] = usePreference<boolean | null>("navigator", null);
  if (!project) return null;
  const isOpen = choice ?? (innerWidth >= WIDE_PX || isConfiguring || !place.get("r"));
  const toggle = isOpen ? "Hide the results" : "Show the results";
  const { results, count } = project;
  return (
    <aside class={`navigator ${isOpen ? "" : "folded"}`} aria-label="Project">
      <header>
        <button
          class="quiet"
          aria-label={toggle}
          title={toggle}
          aria-expanded={isOpen}
          onClick={() => choose(!isOpen)}
        >
          <Icon name="sidebar" />
        </button>
        {isOpen && (
          <strong class="clipped" title={project.folder}>
            {lastPart(project.folder)}
          </strong>
        )}
      </header>
      <a
        class="new-analysis"
        href={place.href({ view: "configure" })}
        aria-current={isConfiguring && "page"}
        aria-label="New analysis"
        title="Configure and start an analysis"
      >
        <Icon name="plus" />
        {isOpen && "New analysis"}
      </a>
      {isOpen && (
        <ul aria-label="Results">
          {results.map((result) => (
            <Row key={result.name} result={result} />
          ))}
          {count === 0 && <li class="remark muted">No results yet.</li>}
          {count > results.length && (
            <li class="remark muted">{count - results.length} older results are not listed.</li>
          )}
        </ul>
      )}
      {isOpen && refusal && (
        <p class="remark trouble" role="alert">
          <Sentence text={refusal.message} />
        </p>
      )}
    </aside>
  );
}
