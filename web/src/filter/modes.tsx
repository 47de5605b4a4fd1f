/* How stacks read. A mode moves time between frames, and drops none. */
import type { JSX } from "preact";
import { go, usePlace, type Place } from "../data/place";
import { useResult, type Result } from "../data/result";

type Option = [value: string, title: string, explanation: string];

const MODES: { name: string; title: string; options: Option[] }[] = [
  {
    name: "call-stack-mode",
    title: "System code",
    options: [
      [
        "user-only",
        "Your code only",
        "Time in system code counts for your function that called it.",
      ],
      ["user-plus-one", "Your code + 1", "Also shows the system function that your code called."],
      ["all", "All frames", "Shows all of the system's libraries, and the kernel."],
      [
        "managed",
        "Managed code only",
        "Native code counts for the Python, Java, C# or JavaScript that called it.",
      ],
    ],
  },
  {
    name: "inline-mode",
    title: "Inlined functions",
    options: [
      ["on", "Inlines shown", "An inlined function has a row of its own."],
      ["off", "Inlines hidden", "Its time counts for the function that it was compiled into."],
    ],
  },
  {
    name: "loop-mode",
    title: "Loops",
    options: [
      ["function-only", "Functions only", "A loop's time counts for its function."],
      [
        "loop-and-function",
        "Loops and functions",
        "A loop has a row, as if its function called it.",
      ],
      ["loop-only", "Loops only", "Stacks are made of loops alone."],
    ],
  },
];

/** Those that are not the result's own. */
export function describeModes(place: Place, { modes }: Result): string {
  return MODES.flatMap(({ name, options }) =>
    options.filter(([value]) => value === place.get(name) && value !== modes[name]),
  )
    .map(([, title]) => title)
    .join(", ");
}

export function ModeForm(): JSX.Element {
  const place = usePlace();
  const { modes } = useResult();
  return (
    <div class="filter-modes">
      {MODES.map(({ name, title, options }) => (
        <fieldset>
          <legend>{title}</legend>
          {options.map(([value, label, explanation]) => (
            <label>
              <input
                type="radio"
                name={name}
                checked={value === (place.get(name) ?? modes[name])}
                onChange={() => go({ [name]: value === modes[name] ? undefined : value })}
              />
              <span>
                {label} {value === modes[name] && <span class="badge">default</span>}
              </span>
              <span class="muted">{explanation}</span>
            </label>
          ))}
        </fieldset>
      ))}
    </div>
  );
}
