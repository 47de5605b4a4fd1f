import "./app.css";
import type { JSX } from "preact";
import { useAnswer } from "../data/backend";
import { usePlace } from "../data/place";
import { ResultContext, type Result } from "../data/result";
import { Answered, Notice } from "../parts/notice";
import { usePreference } from "../parts/preference";
import { ThemeContext, type Theme } from "../parts/theme";
import { views } from "./views";

function ResultPage({ result }: { result: Result }): JSX.Element {
  const place = usePlace();
  const current = views.find((view) => view.name === place.get("view")) ?? views[0];
  return (
    <ResultContext.Provider value={result}>
      <nav class="tabs" aria-label="Views">
        {views.map(({ name, title }) => (
          <a href={place.href({ view: name })} aria-current={name === current?.name && "page"}>
            {title}
          </a>
        ))}
      </nav>
      <main class="pane">{current && <current.Component />}</main>
    </ResultContext.Provider>
  );
}

export function App(): JSX.Element {
  const name = usePlace().get("r");
  const result = useAnswer<Result>("result", name ? { r: name } : undefined);
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const [theme, setTheme] = usePreference<Theme>("theme", prefersDark ? "dark" : "light");
  const otherTheme = theme === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  return (
    <ThemeContext.Provider value={theme}>
      <div class="app">
        <header class="masthead">
          <strong>Attune</strong>
          <span class="clipped">{result.value?.name}</span>
          <span class="spacer" />
          <button
            class="quiet"
            aria-label={`Use the ${otherTheme} theme`}
            onClick={() => setTheme(otherTheme)}
          >
            ◐
          </button>
        </header>
        {name ? (
          <Answered answer={result}>
            {(value) => <ResultPage key={value.name} result={value} />}
          </Answered>
        ) : (
          <Notice text="no result is open" />
        )}
      </div>
    </ThemeContext.Provider>
  );
}
