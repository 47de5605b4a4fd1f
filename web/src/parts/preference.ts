import { useState } from "preact/hooks";

/** What belongs to the person and not to a link, such as the theme. The browser keeps it. */
export function usePreference<T>(name: string, usual: T): [T, (value: T) => void] {
  const [value, setValue] = useState(
    () => JSON.parse(localStorage.getItem(name) ?? "null") as T | null,
  );
  const keep = (chosen: T) => {
    localStorage.setItem(name, JSON.stringify(chosen));
    setValue(chosen);
  };
  return [value ?? usual, keep];
}
