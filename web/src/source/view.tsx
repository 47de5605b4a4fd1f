/* The Source tab. */
import "./source.css";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { backend, useAnswer } from "../data/backend";
import { format, formatShare } from "../data/format";
import { adjust, go, usePlace } from "../data/place";
import { useInterest, useResult } from "../data/result";
import { Icon } from "../parts/icon";
import { Answered, Notice } from "../parts/notice";
import { usePreference } from "../parts/preference";
import type { Column, Objects, Outline, Ranking, Source } from "./answers";
import { Panes, type Shown } from "./panes";
import { Choice, Picker, toObject, whereIs } from "./picker";

const MAX_COLUMNS = 3;

/** The metrics that are shown beside the Data of Interest, and those that could be. */
function useColumns() {
  const interest = useInterest();
  const wanted = usePlace().list("source-column");
  const others = useResult()
    .metrics.filter((metric) => metric.unit !== "none" && metric !== interest)
    .map(({ title }) => title);
  const columns = wanted.filter((title) => others.includes(title)).slice(0, MAX_COLUMNS);
  return { columns, others: others.filter((title) => !columns.includes(title)) };
}

function Columns(): JSX.Element {
  const { columns, others } = useColumns();
  const show = (titles: string[]) => go({ "source-column": titles });
  return (
    <>
      {columns.map((title) => (
        <button
          aria-label={`Hide ${title}`}
          title={`Hide ${title}`}
          onClick={() => show(columns.filter((other) => other !== title))}
        >
          {title.split(":").at(-1)} <Icon name="close" />
        </button>
      ))}
      {others.length > 0 && columns.length < MAX_COLUMNS && (
        <select
          class="add-metric"
          aria-label="Add a metric"
          value=""
          onChange={(event) => show([...columns, event.currentTarget.value])}
        >
          <option value="" hidden>
            Add a metric
          </option>
          {others.map((title) => (
            <option value={title}>{title.replaceAll(":", ": ")}</option>
          ))}
        </select>
      )}
    </>
  );
}

function Sides({ shown, show }: { shown: Shown; show: (shown: Shown) => void }): JSX.Element {
  const titles = { source: "Source", both: "Both", assembly: "Assembly" };
  return (
    <div class="sides" role="group" aria-label="Panes">
      {Object.entries(titles).map(([name, title]) => (
        <button aria-pressed={name === shown} onClick={() => show(name as Shown)}>
          {title}
        </button>
      ))}
    </div>
  );
}

function Candidates({ list, count, whole }: Ranking): JSX.Element {
  const place = usePlace();
  return (
    <div class="candidates">
      <p role="status">{count} functions have this name. Choose one.</p>
      <div class="choices">
        {list.map((item) => (
          <a href={place.href({ "source-object": item.object })}>
            <Choice item={item} whole={whole} />
          </a>
        ))}
      </div>
    </div>
  );
}

function Facts({ outline }: { outline: Outline }): JSX.Element {
  const { title, unit, whole } = outline.metrics[0] as Column;
  const amount = (aspect: string, value = 0, meaning: string) => (
    <span title={`${title} ${meaning}`}>
      <span class="muted">{aspect}</span> {format(value, unit)}{" "}
      <span class="muted">{formatShare(value, whole)}</span>
    </span>
  );
  const place = usePlace();
  const isFiltered = place.get("filter") ?? place.get("time-filter");
  return (
    <>
      {outline.function && <span class="clipped muted where">{whereIs(outline.function)}</span>}
      {outline.total?.[0] ? (
        <>
          {amount("Total", outline.total[0], "in this code and all that it calls")}
          {amount("Self", outline.self?.[0], "in its own instructions")}
        </>
      ) : (
        <span class="badge flagged" role="status">
          No {title.split(":").at(-1)} here{isFiltered && " under this filter"}
        </span>
      )}
    </>
  );
}

function SourceObject({ object }: { object: string[] }): JSX.Element {
  const [shown, show] = usePreference<Shown>("source-panes", backend.contents ? "source" : "both");
  const place = usePlace();
  const baseline = place.get("baseline");
  const parameters = {
    ...place.scope,
    "source-object": object,
    metric: useInterest().title,
    column: useColumns().columns,
  };
  const answer = useAnswer<Source>("source", parameters);
  const outline = answer.value && "files" in answer.value ? answer.value : undefined;
  const typed = object.find((name) => name.startsWith("function=")) ?? object.at(-1);
  return (
    <>
      <div class="toolbar source-bar">
        <Picker name={outline?.function?.fullName ?? typed?.replace(/^.*?=/, "") ?? ""} />
        {outline && <Facts outline={outline} />}
        {baseline && (
          <span class="badge" title="The source shows this result alone">
            Not compared
          </span>
        )}
        <span class="spacer" />
        {!backend.contents && <Columns />}
        <Sides shown={shown} show={show} />
      </div>
      <Answered answer={answer}>
        {(source) =>
          "candidates" in source ? (
            <Candidates {...source.candidates} />
          ) : "absence" in source ? (
            <Notice {...source.absence}>
              {baseline && (
                <a href={place.href({ r: baseline, baseline: undefined })}>Look in {baseline}</a>
              )}
            </Notice>
          ) : (
            <Panes outline={source} parameters={parameters} shown={shown} />
          )
        }
      </Answered>
    </>
  );
}

/** The kernel's have nothing to show, and one with source says more unless it is far cooler. */
function firstToShow(list: Ranking["list"]): Ranking["list"][number] | undefined {
  const usable = list.filter(({ kind, amount }) => kind !== "kernel" && amount > 0);
  const least = (usable[0]?.amount ?? 0) / 4;
  const own = usable.find(({ kind, path, amount }) => kind === "user" && path && amount >= least);
  return own ?? usable[0] ?? list[0];
}

/** Moves on to a hot function. */
function Hottest(): JSX.Element {
  const metric = useInterest().title;
  const answer = useAnswer<Objects>("source-objects", { ...usePlace().scope, metric });
  const hottest = firstToShow(answer.value?.functions.list ?? []);
  useEffect(() => hottest && adjust(toObject(hottest)), [hottest]);
  return (
    <Answered answer={answer}>
      {() => !hottest && <Notice text="no function was on a sampled stack" />}
    </Answered>
  );
}

export function SourceView(): JSX.Element {
  const object = usePlace().list("source-object");
  return object.length > 0 ? <SourceObject key={object.join("\n")} object={object} /> : <Hottest />;
}
