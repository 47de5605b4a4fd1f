/* The Flame Graph tab. With a baseline, frames are coloured by how they changed. */
import "./view.css";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatShare } from "../data/format";
import { adjust, go, usePlace } from "../data/place";
import { useInterest } from "../data/result";
import { Icon } from "../parts/icon";
import { Answered, Notice } from "../parts/notice";
import { usePreference } from "../parts/preference";
import { zoomTo } from "./actions";
import { useZoomed, type Zoomed } from "./ask";
import { Chart } from "./chart";
import { describe, formatAmount } from "./facts";
import { follow, pathOf, searchGraph, type Frame, type Search } from "./graph";
import { WIDTHS, type Weigh } from "./layout";
import { Legend } from "./legend";

/** A zoom is a path in one shape of the graph, and means nothing in another. */
function Shape({ name, label, help }: { name: string; label: string; help: string }): JSX.Element {
  const isOn = !!usePlace().get(name);
  const toggle = () => go({ [name]: isOn ? undefined : 1, "flame-zoom": undefined });
  return (
    <button aria-pressed={isOn} title={help} onClick={toggle}>
      {label}
    </button>
  );
}

function WidthPicker({ chosen }: { chosen: string }): JSX.Element {
  return (
    <select
      aria-label="Widths"
      value={chosen}
      onChange={(event) => go({ "flame-widths": event.currentTarget.value })}
    >
      <option value="result">Widths: this result</option>
      <option value="baseline">Widths: baseline</option>
      <option value="both">Widths: sum of both</option>
    </select>
  );
}

function Trail({ zoomed: { graph, zoom, isAstray } }: { zoomed: Zoomed }): JSX.Element {
  if (!zoom.parent && !isAstray) return <span class="spacer" />;
  return (
    <span class="flame-trail">
      <button onClick={() => zoomTo(graph.root)} title="Escape">
        Reset zoom
      </button>
      <span class="clipped muted">
        {isAstray ? "The zoom's frame is not here. Nearest: " : ""}
        {zoom.label.name}
      </span>
    </span>
  );
}

function Matched({ zoomed, search, weigh }: { zoomed: Zoomed; search: Search; weigh: Weigh }) {
  const { graph, zoom } = zoomed;
  const found = (frame: Frame) => weigh(search.found[frame.index] ?? []);
  const share = (frame: Frame) => formatShare(found(frame), weigh(frame.total));
  if (search.isExact && !found(graph.root)) return <>No match</>;
  return (
    <>
      {!search.isExact && "At least "}
      <strong>{share(graph.root)}</strong> ({formatAmount(graph, found(graph.root))})
      {zoom.parent && share(zoom) && `, ${share(zoom)} of the zoom`}
    </>
  );
}

/** The widest match within the zoom, or the next narrower than the selected one. */
function nextMatch({ graph, zoom }: Zoomed, search: Search, weigh: Weigh, selected?: Frame) {
  const inside = new Set([zoom]);
  for (const frame of graph.frames) if (frame.parent && inside.has(frame.parent)) inside.add(frame);
  const matches = [...inside].filter((frame) => search.matches(frame) && weigh(frame.total) > 0);
  matches.sort((a, b) => weigh(b.total) - weigh(a.total));
  return matches[(matches.indexOf(selected as Frame) + 1) % matches.length];
}

export function FlameGraph(): JSX.Element {
  const place = usePlace();
  const text = place.get("flame-search") ?? "";
  const question = {
    ...place.scope,
    baseline: place.get("baseline"),
    metric: useInterest().title,
    inverted: place.get("flame-inverted"),
    "by-thread": place.get("flame-by-thread"),
  };
  const zoomPath = place.get("flame-zoom") ?? "";
  const answer = useZoomed(question, zoomPath, text);
  const zoomed = answer.value;
  const graph = zoomed?.graph;
  const [isRootAtTop, setRootAtTop] = usePreference("flame-root-at-top", false);
  const search = useMemo(
    () => (graph && text ? searchGraph(graph, text) : undefined),
    [graph, text],
  );
  const [widths, weigh] = Object.entries(WIDTHS).find(
    ([name]) => question.baseline && name === place.get("flame-widths"),
  ) ?? ["result", WIDTHS.result];

  /* A selection lasts as long as the zoom that it was made in. */
  const [selection, setSelection] = useState<{ zoom: string; path: string }>();
  const chosen = graph && selection?.zoom === zoomPath ? follow(graph, selection.path) : undefined;
  const selected = chosen?.isWhole ? chosen.frame : undefined;
  const select = (frame?: Frame) => setSelection(frame && { zoom: zoomPath, path: pathOf(frame) });

  const body = ({ graph, zoom }: Zoomed) =>
    graph.root.total.some(Boolean) ? (
      <>
        <Chart {...{ graph, zoom, weigh, search, isRootAtTop, selected, select }} />
        <div class="flame-footer">
          <output aria-label="Selected frame" aria-live="polite">
            <strong class="clipped">{(selected ?? zoom).label.name}</strong>
            <span class="clipped">: {describe(graph, selected ?? zoom)}</span>
          </output>
          <Legend graph={graph} />
        </div>
      </>
    ) : (
      <Notice
        text={`there is no ${graph.metric} to show`}
        hint="choose another Data of Interest, or remove a filter"
      />
    );
  return (
    <div class="pane">
      <div class="toolbar flame-toolbar">
        <Shape
          name="flame-inverted"
          label="Inverted"
          help="Start from the hot functions, and show their callers"
        />
        <Shape name="flame-by-thread" label="By thread" help="Give each thread its own flames" />
        <button aria-pressed={isRootAtTop} onClick={() => setRootAtTop(!isRootAtTop)}>
          Root at top
        </button>
        {question.baseline && <WidthPicker chosen={widths} />}
        {widths === "result" &&
          graph?.frames.some(({ total, isChanged }) => isChanged && !total[0]) && (
            <a href={place.href({ "flame-widths": "both" })}>Show what vanished</a>
          )}
        {zoomed ? <Trail zoomed={zoomed} /> : <span class="spacer" />}
        <output aria-label="Matched" class="clipped">
          {zoomed && search && <Matched {...{ zoomed, search, weigh }} />}
        </output>
        <label class="search">
          <Icon name="search" />
          <input
            type="search"
            aria-label="Search functions"
            placeholder="Search functions"
            title="Enter steps through the matches, widest first"
            spellcheck={false}
            value={text}
            onInput={(event) => adjust({ "flame-search": event.currentTarget.value })}
            onKeyDown={({ key }) => {
              if (key === "Enter" && zoomed && search)
                select(nextMatch(zoomed, search, weigh, selected));
            }}
          />
        </label>
      </div>
      <Answered answer={answer}>{body}</Answered>
    </div>
  );
}
