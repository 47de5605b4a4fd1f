import "./app.css";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { Configure } from "../configure/configure";
import { backend, useAnswer, type Answer } from "../data/backend";
import { usePlace } from "../data/place";
import { ResultContext, type Result } from "../data/result";
import { FilterBar } from "../filter/bar";
import { FileBar, useFixedScope } from "../offline/bar";
import { Answered } from "../parts/notice";
import { ThemeContext } from "../parts/theme";
import { Navigator } from "../project/navigator";
import { useRevision } from "../project/project";
import { Welcome } from "../project/welcome";
import { Boundary } from "./boundary";
import { TimelineDock } from "./dock";
import { InterestPicker } from "./interest";
import { KeysButton, useTabKeys } from "./keys";
import { Masthead } from "./masthead";
import { ThemeButton, useTheme } from "./theme";
import { views } from "./views";

function ResultPage({ result, isUndone }: { result: Result; isUndone: boolean }): JSX.Element {
  const place = usePlace();
  const current = views.find((view) => view.name === place.get("view")) ?? views[0];
  useTabKeys();
  useEffect(() => {
    document.title = `${result.name} · ${current?.title} · Attune`;
    return () => (document.title = "Attune");
  }, [result.name, current]);
  return (
    <ResultContext.Provider value={result}>
      <div class="tab-row">
        <nav class="tabs" aria-label="Views">
          {views.map(({ name, title }) => (
            <a href={place.href({ view: name })} aria-current={name === current?.name && "page"}>
              {title}
            </a>
          ))}
        </nav>
        <InterestPicker />
      </div>
      {backend.contents ? (
        <FileBar contents={backend.contents} isUndone={isUndone} />
      ) : (
        <FilterBar />
      )}
      <TimelineDock isWanted={current?.hasTimeline}>
        <main class="pane">
          <Boundary key={current?.name} name="view">
            {current && <current.Component />}
          </Boundary>
        </main>
      </TimelineDock>
    </ResultContext.Provider>
  );
}

export function App(): JSX.Element {
  const place = usePlace();
  const isUndone = useFixedScope(backend.contents);
  const isConfiguring = !backend.contents && place.get("view") === "configure";
  const name = isConfiguring ? undefined : place.get("r");
  const revision = useRevision(name) + useRevision(place.get("baseline")) || undefined;
  const answer = useAnswer<Result>("result", name ? { r: name, revision } : undefined);
  /* The result before would be asked about with the names of this one. */
  const result: Answer<Result> = answer.isStale ? { isStale: true } : answer;
  const [theme, chooseTheme] = useTheme();
  return (
    <ThemeContext.Provider value={theme}>
      <div class="app">
        <Masthead result={result.value}>
          <KeysButton />
          <ThemeButton theme={theme} choose={chooseTheme} />
        </Masthead>
        <div class="workspace">
          <Boundary name="navigator">{!backend.contents && <Navigator />}</Boundary>
          <div class="pane">
            <Boundary name="page">
              {name ? (
                <Answered answer={result}>
                  {(value) => <ResultPage key={value.name} result={value} isUndone={isUndone} />}
                </Answered>
              ) : isConfiguring ? (
                <Configure />
              ) : (
                !backend.contents && <Welcome />
              )}
            </Boundary>
          </div>
        </div>
      </div>
    </ThemeContext.Provider>
  );
}
