/* The form's controls. Each edits one setting, and has its help beside it. */
import { createContext, type ComponentChildren, type JSX } from "preact";
import { useContext } from "preact/hooks";
import type { Knob, Option, Settings } from "./catalog";
import { isInRange } from "./plan";

export interface Form {
  settings: Settings;
  change: (changes: Settings) => void;
}

export const FormContext = createContext<Form>(undefined as never);

interface FieldProps {
  setting: string;
  label: string;
  help?: ComponentChildren;
}

function useControl({ setting }: FieldProps, usual = "") {
  const { settings, change } = useContext(FormContext);
  const id = `setting-${setting}`;
  return {
    id,
    "aria-describedby": `${id}-help`,
    value: settings[setting] || usual,
    onInput: (event: Event) => change({ [setting]: (event.target as HTMLInputElement).value }),
  };
}

function Field(props: FieldProps & { children: ComponentChildren }): JSX.Element {
  const id = `setting-${props.setting}`;
  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      <div class="control">{props.children}</div>
      {props.help && (
        <p class="muted" id={`${id}-help`}>
          {props.help}
        </p>
      )}
    </div>
  );
}

export function TextField(
  props: FieldProps & {
    example?: string;
    hasLines?: boolean;
    isCode?: boolean;
    limits?: string;
    isWrong?: boolean;
  },
): JSX.Element {
  const control = { ...useControl(props), placeholder: props.example, spellcheck: false };
  const lineCount = control.value.split("\n").length;
  return (
    <Field {...props}>
      {props.hasLines ? (
        <textarea
          {...control}
          rows={Math.max(lineCount + Number(!!props.isCode), 2)}
          wrap={props.isCode ? "off" : undefined}
        />
      ) : (
        <input {...control} autocomplete="off" aria-invalid={props.isWrong} />
      )}
      {props.limits && <span class="muted">{props.limits}</span>}
    </Field>
  );
}

/** Without a `usual` value, it offers to leave the choice to Attune. */
function SelectField(props: FieldProps & { choices: string[]; usual?: string }): JSX.Element {
  return (
    <Field {...props}>
      <select {...useControl(props, props.usual)}>
        {!props.usual && <option value="">default</option>}
        {props.choices.map((choice) => (
          <option value={choice}>{choice === props.usual ? `${choice} (default)` : choice}</option>
        ))}
      </select>
    </Field>
  );
}

function Help({ text }: { text: string }): JSX.Element {
  return <>{text.split("`").map((part, i) => (i % 2 ? <code>{part}</code> : part))}</>;
}

const FORMULA = 'metric Faults per Second = page-faults / "CPU Time"';

export function KnobField({ analysis, knob }: { analysis: string; knob: Knob }): JSX.Element {
  const setting = `${analysis}/${knob.name}`;
  const text = useContext(FormContext).settings[setting]?.trim() ?? "";
  const field = { setting, label: knob.name, help: <Help text={knob.help} /> };
  const choices = knob.kind === "switch" ? ["true", "false"] : knob.choices;
  if (choices) return <SelectField {...field} choices={choices} usual={knob.usual} />;
  if (knob.name === "formulas") return <TextField {...field} example={FORMULA} hasLines isCode />;
  if (knob.kind === "text") return <TextField {...field} example={knob.values} />;
  return (
    <TextField
      {...field}
      example={knob.usual}
      limits={knob.values}
      isWrong={!isInRange(knob, text)}
    />
  );
}

export function OptionField({ option, label }: { option?: Option; label?: string }) {
  if (!option) return null;
  const { name, valueName, repeats } = option;
  const help = <Help text={option.help + (repeats ? " One on each line." : "")} />;
  const field = { setting: `-${name}`, label: label ?? name, help };
  const choices = valueName ? option.choices : ["on", "off"];
  if (choices) return <SelectField {...field} choices={choices} />;
  return <TextField {...field} example={valueName} hasLines={repeats} />;
}

export interface Choice {
  name: string;
  title: string;
  summary?: string;
}

/** One of a few, side by side. */
export function Choices(props: {
  setting: string;
  label: string;
  chosen: string;
  choices: Choice[];
}): JSX.Element {
  const { change } = useContext(FormContext);
  const hasSummaries = props.choices.some(({ summary }) => summary);
  return (
    <div class={hasSummaries ? "cards" : "segments"} role="radiogroup" aria-label={props.label}>
      {props.choices.map(({ name, title, summary }) => (
        <label>
          <input
            type="radio"
            name={props.setting}
            checked={name === props.chosen}
            onChange={() => change({ [props.setting]: name })}
          />
          <span>{title}</span>
          {summary && <small class="muted">{summary}</small>}
        </label>
      ))}
    </div>
  );
}
