import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { IconButton } from "../parts/icon";
import { usePreference } from "../parts/preference";
import type { Theme } from "../parts/theme";

const darkness = matchMedia("(prefers-color-scheme: dark)");

/** The system's theme, until the other is chosen. Choosing the system's again follows it again. */
export function useTheme(): [Theme, (theme: Theme) => void] {
  const [isDark, setIsDark] = useState(darkness.matches);
  const [chosen, choose] = usePreference<Theme | null>("theme", null);
  useEffect(() => {
    const follow = () => setIsDark(darkness.matches);
    darkness.addEventListener("change", follow);
    follow(); /* it may have changed since the first drawing */
    return () => darkness.removeEventListener("change", follow);
  }, []);
  const system = isDark ? "dark" : "light";
  const theme = chosen ?? system;
  /* Before the children are drawn, as canvases read their colours from the style sheet. */
  document.documentElement.dataset.theme = theme;
  return [theme, (wanted) => choose(wanted === system ? null : wanted)];
}

export function ThemeButton(props: { theme: Theme; choose: (theme: Theme) => void }): JSX.Element {
  const other = props.theme === "dark" ? "light" : "dark";
  const icon = other === "dark" ? "moon" : "sun";
  return (
    <IconButton icon={icon} label={`Use the ${other} theme`} act={() => props.choose(other)} />
  );
}
