/* The knobs of a custom analysis: its events, chosen from this machine's, and its formulas. */
import type { JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import { useAnswer } from "../data/backend";
import { FormContext } from "./fields";
import { isRemote } from "./plan";

interface Offer {
  events: { name: string; kind: string; help?: string }[];
  hasCounters: boolean;
}

const MOST_SHOWN = 200;

/** A comma between slashes belongs to its event. */
const EVENT = /(?:[^\s,{}/]|\/[^/]*\/)+/g;
const MODIFIERS = /(?:(?::|(?<=\/))(?:sa=\w+|[ukp]+))+$/;

function isSame(typed: string, name: string): boolean {
  return typed.replace(MODIFIERS, "").toLowerCase() === name.toLowerCase();
}

function without(list: string, name: string): string {
  return list
    .replace(EVENT, (typed) => (isSame(typed, name) ? "" : typed))
    .replace(/\{[\s,]*\}/g, "")
    .replace(/(^|[,{])[\s,]+/g, "$1")
    .replace(/[\s,]+(\}|$)/g, "$1");
}

/** Ticks and unticks events in the setting's text, which stays the user's to edit. */
export function EventPicker({ setting }: { setting: string }): JSX.Element {
  const { settings, change } = useContext(FormContext);
  const { value: offer } = useAnswer<Offer>("events", {});
  const [search, setSearch] = useState("");
  if (isRemote(settings))
    return <p class="muted">The other machine looks the names up when the collection starts.</p>;
  const list = settings[setting]?.trim() ?? "";
  const typed = list.match(EVENT) ?? [];
  const words = search.toLowerCase().split(/\s+/);
  const found = (offer?.events ?? []).filter(({ name, kind, help = "" }) =>
    words.every((word) => `${name} ${kind} ${help}`.toLowerCase().includes(word)),
  );
  const row = ({ name, kind, help }: Offer["events"][number]) => {
    const isChosen = typed.some((one) => isSame(one, name));
    const next = () => (isChosen ? without(list, name) : list ? `${list},${name}` : name);
    return (
      <label key={`${kind}/${name}`}>
        <input type="checkbox" checked={isChosen} onChange={() => change({ [setting]: next() })} />
        <code>{name}</code>
        <span class="muted">{help}</span>
        <span class="muted">{kind}</span>
      </label>
    );
  };
  return (
    <div class="event-picker">
      <input
        type="search"
        aria-label="Search events"
        placeholder={`Search this machine's ${offer?.events.length ?? ""} events`}
        value={search}
        onInput={(event) => setSearch(event.currentTarget.value)}
      />
      <div role="group" aria-label="Events">
        {found.slice(0, MOST_SHOWN).map(row)}
        {found.length > MOST_SHOWN && (
          <p class="muted">Search to see the other {found.length - MOST_SHOWN}.</p>
        )}
        {offer && found.length === 0 && (
          <p class="muted">None matches. A raw code or a name of libpfm4's can still be typed.</p>
        )}
      </div>
      {offer && !offer.hasCounters && (
        <p class="muted">This machine offers no hardware counters.</p>
      )}
    </div>
  );
}
