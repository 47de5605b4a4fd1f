import type { JSX } from "preact";
import { backend } from "../data/backend";
import { go } from "../data/place";
import { useInterest, useResult } from "../data/result";
import { Help } from "../parts/help";
import { Icon } from "../parts/icon";

export function InterestPicker(): JSX.Element {
  const interest = useInterest();
  const measured = useResult().metrics.filter(
    ({ title, unit }) =>
      title === interest.title || (backend.contents?.metrics.includes(title) ?? unit !== "none"),
  );
  return (
    <div class="interest">
      <label title="The Data of Interest drives shares, the flame graph and hot lines">
        <Icon name="star" isFilled />
        <select
          aria-label="Data of Interest"
          value={interest.title}
          onChange={(event) => go({ metric: event.currentTarget.value })}
        >
          {measured.map(({ title }) => (
            <option value={title}>{title.replaceAll(":", ": ")}</option>
          ))}
        </select>
      </label>
      <Help title={interest.title} />
    </div>
  );
}
