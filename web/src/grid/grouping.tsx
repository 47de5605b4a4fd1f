/* Chooses the levels of Bottom-up. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { backend } from "../data/backend";
import { go } from "../data/place";
import { useResult, type Grouping } from "../data/result";
import { Icon } from "../parts/icon";

const LEVEL_LIMIT = 8;
const CUSTOM = "custom";

const USUAL = {
  Memory: [
    "memory-object,function",
    "function,memory-object",
    "memory-field,function",
    "memory-access",
    "memory-object,source-line",
    "memory-object,thread",
    "cacheline,function",
    "cacheline,thread",
    "memory-level,memory-object",
    "memory-node,memory-object",
  ],
  Files: [
    "file,function",
    "function,file",
    "file,io-call",
    "io-call,function",
    "file,thread",
    "process,file",
  ],
  GPU: [
    "computing-task,function",
    "function,computing-task",
    "gpu-call,function",
    "gpu,computing-task",
    "gpu-queue,computing-task",
  ],
  Code: [
    "function",
    "module,function",
    "source-file,function",
    "class,function",
    "source-line",
    "loop",
  ],
  "Ranks and hosts": ["rank,function", "function,rank", "host,rank", "rank,thread,function"],
  "Threads and cores": [
    "thread,function",
    "function,thread",
    "process,thread,function",
    "cpuid,function",
  ],
  Waits: [
    "sync-object",
    "sync-object,blocker",
    "sync-object,thread",
    "blocker,sync-object",
    "thread,state",
  ],
  "Tasks, frames and regions": [
    "task,function",
    "task,thread",
    "task-domain,task",
    "frame-domain,frame",
    "frame,task",
    "region,function",
    "region,thread",
  ],
};

function titleOf(name: string, groupings: Grouping[]): string {
  const first = groupings.find((grouping) => grouping.name === name);
  const isTaken = groupings.find((grouping) => grouping.title === first?.title) !== first;
  return first && !isTaken ? first.title : first ? `${first.title} (${name})` : name;
}

export function headingOf(levels: string[], groupings: Grouping[]): string {
  const stack = levels.includes("loop")
    ? "Outer Loops"
    : levels.some((name) => name.startsWith("blocker"))
      ? "Waiting Stack"
      : "Call Stack";
  return [...levels.map((name) => titleOf(name, groupings)), stack].join(" / ");
}

function choose(levels: string[]): void {
  const forgotten = ["open", "row", "search"].map((part) => [`bottom-up-${part}`, undefined]);
  go({ "group-by": levels.join(), ...Object.fromEntries(forgotten) });
}

function Composer({ levels, offered }: { levels: string[]; offered: Grouping[] }): JSX.Element {
  const { groupings } = useResult();
  const unused = offered.map(({ name }) => name).filter((name) => !levels.includes(name));
  const options = (names: string[]) =>
    names.map((name) => <option value={name}>{titleOf(name, groupings)}</option>);
  return (
    <div class="grid-composer" role="group" aria-label="Levels">
      {levels.map((name, i) => (
        <span>
          <select
            aria-label={`Level ${i + 1}`}
            value={name}
            onChange={(event) => choose(levels.with(i, event.currentTarget.value))}
          >
            {options([name, ...unused])}
          </select>
          <button
            class="quiet"
            aria-label={`Remove level ${i + 1}`}
            disabled={levels.length === 1}
            onClick={() => choose(levels.toSpliced(i, 1))}
          >
            <Icon name="close" />
          </button>
        </span>
      ))}
      {levels.length < LEVEL_LIMIT && (
        <select
          aria-label="Add a level"
          value=""
          onChange={(event) => choose([...levels, event.currentTarget.value])}
        >
          <option value="">Add a level…</option>
          {options(unused)}
        </select>
      )}
    </div>
  );
}

export function GroupingPicker({ levels }: { levels: string[] }): JSX.Element {
  const { groupings } = useResult();
  const [isComposing, setComposing] = useState(false);
  const offered = groupings.filter(({ name, hasData }) => hasData && !name.endsWith("stack"));
  const hasData = (list: string) =>
    backend.contents?.groupings.includes(list) ??
    list.split(",").every((name) => offered.some((grouping) => grouping.name === name));
  const families = Object.entries(USUAL).map(([label, lists]) => ({
    label,
    lists: lists.filter(hasData),
  }));
  const option = (list: string) => (
    <option value={list}>{headingOf(list.split(","), groupings)}</option>
  );
  const pick = (list: string) => {
    setComposing(list === CUSTOM);
    if (list !== CUSTOM) choose(list.split(","));
  };
  return (
    <>
      <label class="grid-grouping">
        <span class="muted">Group by</span>
        <select
          value={isComposing ? CUSTOM : levels.join()}
          onChange={(event) => pick(event.currentTarget.value)}
        >
          {families.map(
            ({ label, lists }) =>
              lists.length > 0 && <optgroup label={label}>{lists.map(option)}</optgroup>,
          )}
          {!families.some(({ lists }) => lists.includes(levels.join())) && option(levels.join())}
          {!backend.contents && <option value={CUSTOM}>Your own levels…</option>}
        </select>
      </label>
      {isComposing && <Composer levels={levels} offered={offered} />}
    </>
  );
}
