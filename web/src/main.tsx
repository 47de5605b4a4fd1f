import "./theme.css";
import { render } from "preact";
import { replaceBackend } from "./data/backend";
import { adjust, Place } from "./data/place";
import { openFile } from "./offline/backend";
import { Notice } from "./parts/notice";
import { App } from "./shell/app";

openFile().then(
  (file) => {
    if (file) replaceBackend(file);
    if (file && !new Place(location.hash.slice(1)).get("metric"))
      adjust({ metric: file.contents?.metrics[0] });
    render(<App />, document.body);
  },
  () =>
    render(
      <Notice text="this file is cut short or damaged" hint="export it again" />,
      document.body,
    ),
);
