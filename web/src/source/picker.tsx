/* Choosing another function or file. */
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAnswer } from "../data/backend";
import { format, formatShare } from "../data/format";
import { go, usePlace, type Parameters } from "../data/place";
import { useInterest } from "../data/result";
import { Icon } from "../parts/icon";
import { Sentence } from "../parts/notice";
import type { Named, Objects, Ranking } from "./answers";

export function toObject({ object }: Named): Parameters {
  return { "source-object": object, line: undefined };
}

export function whereIs({ module, path, line }: Named): string {
  if (!module) return path ?? "";
  const file = path?.split("/").at(-1);
  return file ? `${module} · ${file}${line ? `:${line}` : ""}` : module;
}

export function Choice(props: { item: Ranking["list"][number]; whole: number }): JSX.Element {
  const { item, whole } = props;
  const { unit } = useInterest();
  return (
    <>
      <span class="clipped" title={item.fullName}>
        {item.fullName ?? item.name}
      </span>
      <span class="clipped path muted" title={item.path}>
        <bdi>{whereIs(item)}</bdi>
      </span>
      <span>{item.amount > 0 && format(item.amount, unit)}</span>
      <span class="muted">{item.amount > 0 && formatShare(item.amount, whole)}</span>
    </>
  );
}

function Search({ close }: { close: () => void }): JSX.Element {
  const [search, setSearch] = useState("");
  const [kind, setKind] = useState<keyof Objects>("functions");
  const [active, setActive] = useState(0);
  const { value, refusal, isStale } = useAnswer<Objects>("source-objects", {
    ...usePlace().scope,
    metric: useInterest().title,
    search,
  });
  /* What is typed may fit only the other kind. */
  const other = kind === "functions" ? "files" : "functions";
  const shown = value?.[kind].count === 0 && value[other].count > 0 ? other : kind;
  const { list = [], count = 0, whole = 0 } = value?.[shown] ?? {};
  const box = useRef<HTMLDivElement>(null);
  const focus = () => box.current?.querySelector("input")?.focus();
  useLayoutEffect(focus, []);
  useEffect(() => {
    box.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }, [active, list]);
  const open = (item?: Named) => item && (close(), go(toObject(item)));
  const [isEntered, setEntered] = useState(false);
  useEffect(() => {
    if (!isEntered || isStale) return;
    setEntered(false);
    open(list[active]);
  }, [isEntered, isStale]);
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) setActive(Math.max(Math.min(active + step, list.length - 1), 0));
    else if (event.key === "Enter") setEntered(true);
    else return;
    event.preventDefault();
  };
  return (
    <div class="floating source-search" role="dialog" aria-label="Functions and files" ref={box}>
      <div class="toolbar">
        <input
          role="combobox"
          aria-label="Search functions and files"
          aria-expanded="true"
          aria-controls="source-choices"
          aria-activedescendant={`source-choice-${active}`}
          placeholder="Search functions and files"
          onInput={(event) => (setSearch(event.currentTarget.value), setActive(0))}
          onKeyDown={onKeyDown}
        />
        {(["functions", "files"] as const).map((name) => (
          <button
            aria-pressed={name === shown}
            onClick={() => (setKind(name), setActive(0), focus())}
          >
            {name === "files" ? "Files" : "Functions"}{" "}
            <span class="muted">{format(value?.[name].count, "number")}</span>
          </button>
        ))}
      </div>
      <div
        id="source-choices"
        class="choices"
        role="listbox"
        aria-label="Hottest first"
        aria-busy={isStale}
      >
        {list.map((item, i) => (
          <div
            id={`source-choice-${i}`}
            role="option"
            aria-selected={i === active}
            onClick={() => open(item)}
          >
            <Choice item={item} whole={whole} />
          </div>
        ))}
      </div>
      {refusal && (
        <p>
          <Sentence text={refusal.message} />
        </p>
      )}
      {value && count === 0 && <p>Nothing of that name was on a sampled stack.</p>}
      {count > list.length && <p>The {list.length} hottest are listed. Search for the others.</p>}
    </div>
  );
}

export function Picker({ name }: { name: string }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const leave = (event: Event) => box.current?.contains(event.target as Node) || setOpen(false);
    addEventListener("pointerdown", leave);
    return () => removeEventListener("pointerdown", leave);
  }, []);
  const close = () => (setOpen(false), box.current?.querySelector("button")?.focus());
  return (
    <div class="source-picker" ref={box} onKeyDown={({ key }) => key === "Escape" && close()}>
      <button
        aria-haspopup="dialog"
        aria-expanded={isOpen}
        aria-description="Choose another function or file"
        title={name}
        onClick={() => setOpen(!isOpen)}
      >
        <Icon name="search" />
        <strong class="clipped">{name}</strong>
        <Icon name="down" />
      </button>
      {isOpen && <Search close={close} />}
    </div>
  );
}
