/* The three questions of the form: what to record, where, and how. */
import { Fragment, type JSX } from "preact";
import type { Catalog, Settings } from "./catalog";
import { EventPicker } from "./events";
import { Choices, KnobField, OptionField, TextField } from "./fields";
import { analysisOf, isRemote, otherOptions, SSH_OPTIONS, variantOf, whatOf } from "./plan";

interface Props {
  catalog: Catalog;
  settings: Settings;
}

function optionNamed(catalog: Catalog, name: string) {
  return catalog.options.find((option) => option.name === name);
}

export function Where({ catalog, settings }: Props): JSX.Element {
  const here = { name: "here", title: "This machine" };
  const isSample = whatOf(settings) === "sample";
  return (
    <section aria-label="Where">
      <h3>Where</h3>
      <Choices
        setting="where"
        label="Machine"
        chosen={isRemote(settings) ? "ssh" : "here"}
        choices={isSample ? [here] : [here, { name: "ssh", title: "Another, through ssh" }]}
      />
      {isRemote(settings) && (
        <>
          <TextField
            setting="host"
            label="Host"
            example="[user@]host[:port]"
            help="Nothing need be installed there. ssh must log in without asking, as with a key in your agent."
          />
          {SSH_OPTIONS.map((name) => (
            <OptionField option={optionNamed(catalog, name)} />
          ))}
        </>
      )}
    </section>
  );
}

function Launch({ settings }: Props): JSX.Element {
  const start = isRemote(settings) ? "the home folder" : "the project's folder";
  return (
    <>
      <TextField setting="program" label="Program" example="./app, or a name in the PATH" />
      <TextField
        setting="arguments"
        label="Arguments"
        help="Quote as in a shell. No shell runs, so ~, $, * and > stay as they are."
      />
      <TextField setting="-app-working-dir" label="Working directory" example={start} />
      <TextField
        setting="environment"
        label="Environment"
        example="NAME=VALUE, one on each line"
        hasLines
      />
    </>
  );
}

export function What({ catalog, settings }: Props): JSX.Element {
  const what = whatOf(settings);
  return (
    <section aria-label="What">
      <h3>What</h3>
      <Choices
        setting="what"
        label="Target"
        chosen={what}
        choices={[
          { name: "launch", title: "Launch" },
          { name: "attach", title: "Attach" },
          { name: "system", title: "Whole system" },
          { name: "sample", title: "Matrix sample" },
        ]}
      />
      {what === "launch" && <Launch catalog={catalog} settings={settings} />}
      {what === "attach" && (
        <TextField
          setting="process"
          label="Process"
          example="its name or id"
          help="It is recorded until it ends or you stop the collection, and runs on afterwards."
        />
      )}
      {what === "system" && (
        <p class="muted">
          Records every process until you stop the collection. That takes privilege:{" "}
          <code>attune doctor</code> says how to get it.
        </p>
      )}
      {what === "sample" && (
        <>
          <p class="muted">
            Multiplies two matrices in one of these ways. Find the hot line of the first, then
            record another and compare the two.
          </p>
          <Choices
            setting="variant"
            label="Variant"
            chosen={variantOf(catalog, settings)}
            choices={catalog.sample.variants.map((one) => ({ ...one, title: one.name }))}
          />
        </>
      )}
      <OptionField option={optionNamed(catalog, "duration")} label="Duration" />
      <TextField setting="name" label="Result name" example="numbered, such as r000hs" />
    </section>
  );
}

export function How({ catalog, settings }: Props): JSX.Element {
  const analysis = analysisOf(catalog, settings);
  const options = otherOptions(catalog);
  const setCount = options.filter(({ name }) => settings[`-${name}`]?.trim()).length;
  return (
    <section aria-label="How">
      <h3>How</h3>
      <Choices
        setting="analysis"
        label="Analysis type"
        chosen={analysis.name}
        choices={catalog.analyses.map((one) => ({ ...one, title: one.name }))}
      />
      <p class="muted">{analysis.description}</p>
      {analysis.knobs.map((knob) => (
        <Fragment key={`${analysis.name}/${knob.name}`}>
          <KnobField analysis={analysis.name} knob={knob} />
          {knob.name === "event-config" && (
            <EventPicker setting={`${analysis.name}/${knob.name}`} />
          )}
        </Fragment>
      ))}
      <details>
        <summary>More options {setCount > 0 && <span class="badge">{setCount} set</span>}</summary>
        {options.map((option) => (
          <OptionField option={option} />
        ))}
      </details>
    </section>
  );
}
