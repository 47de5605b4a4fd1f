/* The row that says which samples every view is about, and changes that. */
import "./bar.css";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useAnswer } from "../data/backend";
import { format, formatShare, type Unit } from "../data/format";
import { go, usePlace } from "../data/place";
import { useResult, type Grouping } from "../data/result";
import { Icon } from "../parts/icon";
import { Sentence } from "../parts/notice";
import { ChoiceList } from "./choices";
import { describeRanges, readCondition, readRanges, type Condition } from "./conditions";
import { Dropdown } from "./dropdown";
import { describeModes, ModeForm } from "./modes";
import { TimeForm } from "./time";

export interface Filters {
  kept: { metric: string; unit: Unit; part: number; whole: number }[];
  /** Why no sample is left. */
  emptiness?: { message: string; hint?: string };
}

const MENUS = {
  "memory-object": "Memory Object",
  file: "File",
  "computing-task": "Computing Task",
  host: "Host",
  rank: "Rank",
  process: "Process",
  thread: "Thread",
  module: "Module",
  task: "Task",
};
/** The others stand only where the result has them. */
const STANDING = ["process", "thread", "module"];
const MORE = [
  "sync-object",
  "blocker",
  "state",
  "io-call",
  "gpu-call",
  "gpu",
  "memory-level",
  "region",
  "frame-domain",
  "task-domain",
  "source-file",
  "class",
];

function describeChosen(own: Condition[]): string | undefined {
  const [first] = own;
  const what = own.length > 1 ? `${own.length} chosen` : first?.value;
  return first?.isNegated ? `not ${what}` : what;
}

function More({ groupings }: { groupings: Grouping[] }): JSX.Element {
  const [column, setColumn] = useState(groupings[0]?.name ?? "");
  return (
    <>
      <select
        aria-label="Filter by"
        value={column}
        onChange={(event) => setColumn(event.currentTarget.value)}
      >
        {groupings.map(({ name, title }) => (
          <option value={name}>{title}</option>
        ))}
      </select>
      <ChoiceList key={column} column={column} />
    </>
  );
}

export function Chip(props: { condition: Condition; remove?: () => void }): JSX.Element {
  const { text, column, isNegated, value } = props.condition;
  const name = column.replace(/-stack$/, "");
  const title = useResult().groupings.find((grouping) => grouping.name === name)?.title ?? name;
  const lead =
    name === column ? `${title}:${isNegated ? " not" : ""}` : isNegated ? "Not under" : "Under";
  return (
    <span class="filter-chip" role="listitem" title={text}>
      <span class="clipped">
        {lead} <b>{value}</b>
      </span>
      {props.remove && (
        <button class="quiet" aria-label={`Remove the filter ${text}`} onClick={props.remove}>
          <Icon name="close" />
        </button>
      )}
    </span>
  );
}

export function Kept({ kept, emptiness }: Filters): JSX.Element {
  const sentences = kept.map(
    ({ metric, unit, part, whole }) =>
      `The filters keep ${formatShare(part, whole)} of the ${metric}: ${format(part, unit)} of ${format(whole, unit)}.`,
  );
  return (
    <output class="filter-kept" aria-label="What the filters keep" title={sentences.join("\n")}>
      {emptiness ? (
        <b class="filter-fault">Nothing is left</b>
      ) : (
        kept.map(({ metric, part, whole }, i) => (
          <>
            {i > 0 && ", "}
            <b>{formatShare(part, whole)}</b> of {metric}
          </>
        ))
      )}
    </output>
  );
}

export function FilterBar(): JSX.Element {
  const place = usePlace();
  const result = useResult();
  const conditions = place.list("filter").map(readCondition);
  const ranges = readRanges(place.list("time-filter"));
  const isSet = conditions.length + ranges.length > 0;
  const { value, refusal, isStale } = useAnswer<Filters>(
    "filters",
    isSet ? place.scope : undefined,
  );
  const offered = (name: string) =>
    result.groupings.filter((grouping) => grouping.name === name && grouping.hasData);
  const more = MORE.flatMap(offered);
  const menus = Object.entries(MENUS)
    .filter(([name]) => STANDING.includes(name) || offered(name).length > 0)
    .map(([name, title]) => {
      const own = conditions.filter(({ column }) => column === name);
      return { name, title, own: own.filter(({ isNegated }) => isNegated === own[0]?.isNegated) };
    });
  const chips = conditions.filter((condition) => !menus.some(({ own }) => own.includes(condition)));
  const remove = ({ text }: Condition) =>
    go({ filter: place.list("filter").filter((other) => other !== text) });
  const trouble = refusal ?? (isStale ? undefined : value?.emptiness);
  return (
    <section aria-label="Filters">
      <div class="filter-bar" aria-busy={isStale}>
        <Icon name="filter" isFilled={isSet} />
        {menus.map(({ name, title, own }) => (
          <Dropdown key={name} title={title} chosen={describeChosen(own)}>
            {() => <ChoiceList column={name} />}
          </Dropdown>
        ))}
        {more.length > 0 && <Dropdown title="More">{() => <More groupings={more} />}</Dropdown>}
        <Dropdown title="Time" chosen={describeRanges(ranges)}>
          {(close) => <TimeForm close={close} />}
        </Dropdown>
        <div class="filter-chips" role="list">
          {chips.map((condition) => (
            <Chip condition={condition} remove={() => remove(condition)} />
          ))}
        </div>
        <div class="filter-end">
          {value && <Kept {...value} />}
          {isSet && (
            <button
              class="quiet filter-clear"
              onClick={() => go({ filter: [], "time-filter": [] })}
            >
              Clear all
            </button>
          )}
          <Dropdown title="Modes" chosen={describeModes(place, result)}>
            {() => <ModeForm />}
          </Dropdown>
        </div>
      </div>
      {trouble && (
        <p class="filter-trouble" role="alert">
          <Sentence text={trouble.message} /> {trouble.hint && <Sentence text={trouble.hint} />}
        </p>
      )}
    </section>
  );
}
