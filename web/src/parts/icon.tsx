/* Small line drawings on a grid of 16, in the colour of the text. */
import type { JSX } from "preact";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5Z";

const STROKES = {
  check: "m3 8.5 3.2 3L13 4.5",
  close: "m4 4 8 8M12 4l-8 8",
  compare: "M2.5 3.5h4v9h-4ZM9.5 6.5h4v6h-4Z",
  copy: "M5.5 5.5h8v8h-8ZM10.5 3.5v-1h-8v8h1",
  down: "m4 6 4 4 4-4",
  filter: "M2.5 3h11L9.5 8.2v4l-3 1.3V8.2Z",
  flag: "M3.5 14V2.5h9l-2 3 2 3h-9",
  help: `${RING}M6.2 6.3a1.85 1.85 0 1 1 2.6 1.8c-.6.3-.8.6-.8 1.1M8 11.3v.1`,
  info: `${RING}M8 7.5V11M8 5v.1`,
  inward: "M5.5 3v10M10.5 3v10M1 8h2.5M2.3 6.3 4 8 2.3 9.7M15 8h-2.5M13.7 6.3 12 8l1.7 1.7",
  keyboard: "M1.5 4h13v8.5h-13ZM4.3 6.8h.1M6.8 6.8h.1M9.2 6.8h.1M11.6 6.8h.1M5 9.8h6",
  left: "m10 4-4 4 4 4",
  minus: "M3 8h10",
  moon: "M13.5 9.5a5.8 5.8 0 1 1-7-7a5 5 0 0 0 7 7Z",
  onward: "M3 8h10M9 4l4 4-4 4",
  outward: "M1.5 3v10M14.5 3v10M4 8h8M6 6 4 8l2 2M10 6l2 2-2 2",
  plus: "M8 3v10M3 8h10",
  right: "m6 4 4 4-4 4",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9Zm3.3 7.8 3.2 3.2",
  sidebar: "M2 3h12v10H2ZM6 3v10",
  star: "m8 2 1.85 3.9 4.15.55-3.05 2.95.8 4.2L8 11.55 4.25 13.6l.8-4.2L2 6.45l4.15-.55Z",
  sun: "M8 5.3a2.7 2.7 0 1 0 0 5.4a2.7 2.7 0 0 0 0-5.4ZM8 1.5v1.2M8 13.3v1.2M1.5 8h1.2M13.3 8h1.2M3.4 3.4l.9.9M11.7 11.7l.9.9M3.4 12.6l.9-.9M11.7 4.3l.9-.9",
  swap: "M3 5.5h10L10.5 3M13 10.5H3L5.5 13",
  up: "m4 10 4-4 4 4",
};

export type IconName = keyof typeof STROKES;

/** It says nothing to a screen reader, so a button that has only an icon needs a label. */
export function Icon({ name, isFilled }: { name: IconName; isFilled?: boolean }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={STROKES[name]} fill={isFilled ? "currentColor" : "none"} />
    </svg>
  );
}

export function IconButton(props: { icon: IconName; label: string; act: () => void }): JSX.Element {
  return (
    <button class="quiet" aria-label={props.label} title={props.label} onClick={props.act}>
      <Icon name={props.icon} />
    </button>
  );
}
