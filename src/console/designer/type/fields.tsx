import { useState } from 'react';
import { isMapping } from '../../../definition/document/place.js';
import type { DraftedField, DraftedFields, Edit, Path } from '../../../designer/protocol.js';
import { schemasAt } from '../../../designer/schema-paths.js';
import { normalName } from '../../../values/json/loose-keys.js';
import { DesignContext, useDesign } from '../design.js';
import { AnchorNote, Chip, CommitInput, Findings, NameInput, useValue } from '../forms/inputs.js';
import { SchemaForm } from '../forms/schema-form.js';
import { IconButton } from '../icons.js';
import { asMapping, thoseAt } from '../paths.js';
import { useDesigner, useLast, useSettled } from '../queries.js';

const FIELDS = ['source', 'fields'];
const SHAPE_KEYS = ['type', 'fields', 'list'];
const OBJECT = 'object';
const LIST_OF = 'list of ';

/** A type's source: its fields as a tree, and then how a body is read. */
export function Fields() {
  const { draft, yaml, trial, isReadOnly } = useDesign();
  const request = { path: draft.path, text: useSettled(yaml.text), ...useSettled(trial.message) };
  const found = useLast(useDesigner('sampleFields', isReadOnly ? undefined : request).data?.fields ?? undefined);

  return (
    <>
      <p className="muted">What each row of a message holds. Formulas read a field by its name.</p>
      <FieldList at={FIELDS} owner="the message" found={found ?? {}} />
      <SchemaForm at={['source']} except={['fields']}>
        <Findings at={['source']} />
      </SchemaForm>
    </>
  );
}

/** @param found the fields that the sample has at this place */
function FieldList({ at, owner, found }: { at: Path; owner: string; found: DraftedFields }) {
  const { edit } = useDesign();
  const { value, isFixed } = useValue({ at });
  const fields = asMapping(value);

  const keyFor = (name: string) => normalName(String(asMapping(fields[name]).from ?? name));
  const foundFor = (name: string) => Object.entries(found).find(([key]) => normalName(key) === keyFor(name))?.[1];
  const read = Object.keys(fields).map(keyFor);
  const undeclared = Object.keys(found).filter((key) => !read.includes(normalName(key)) && !Object.hasOwn(fields, key));

  function add(...names: string[]): void {
    const added = names.filter((name) => !Object.hasOwn(fields, name));
    edit(...added.map((name): Edit => ({ kind: 'set', at: [...at, name], value: foundFor(name) ?? 'text' })));
  }

  return (
    <div className="control">
      {Object.keys(fields).map((name) => (
        <FieldRow key={name} at={[...at, name]} name={name} found={fieldsWithin(foundFor(name))} />
      ))}
      <AnchorNote at={at} />
      <Findings at={at} />
      {!isFixed && (
        <div className="chips">
          <CommitInput
            className="adder"
            label={`Add a field to ${owner}`}
            placeholder="+ New field"
            value=""
            onCommit={add}
          />
          {undeclared.map((name) => (
            <Chip key={name} label={name} title="The sample has it" onClick={() => add(name)} />
          ))}
          {undeclared.length > 1 && (
            <button type="button" className="link" onClick={() => add(...undeclared)}>
              Add all {undeclared.length}
            </button>
          )}
        </div>
      )}
    </div>
  );
}

function fieldsWithin(field: DraftedField = 'text'): DraftedFields {
  if (typeof field === 'string') return {};
  return 'list' in field ? fieldsWithin(field.list) : field.fields;
}

function FieldRow({ at, name, found }: { at: Path; name: string; found: DraftedFields }) {
  const design = useDesign();
  const { value, isFixed } = useValue({ at });
  const options = asMapping(value);
  const hasOptions = Object.keys(options).some((key) => ![...SHAPE_KEYS, 'required'].includes(key));
  const [isOpened, setOpen] = useState(false);
  const isWrong = Object.keys(options).some((key) => thoseAt(design.analysis.findings, [...at, key]).length > 0);
  const isOpen = isOpened || (isWrong && hasOptions);

  // A field that is only the name of a type becomes a mapping when it gets an option.
  const expand: Edit[] = isMapping(value) ? [] : [{ kind: 'set', at, value: { type: value } }];
  const edit = (...edits: Edit[]) => design.edit(...expand, ...edits);
  const type = (...edits: Edit[]) => design.type(...expand, ...edits);

  const scalars = schemasAt(design.schema, at).flatMap((form) => (form.enum ?? []) as string[]);
  const shapes = ['', LIST_OF].flatMap((prefix) => [...scalars, OBJECT].map((each) => prefix + each));
  const inner = [
    [...at, 'fields'],
    [...at, 'list', 'fields'],
  ].find((path) => design.yaml.valueAt(path) !== undefined);

  function reshape(shape: string): void {
    const field = fieldOfShape(shape, inner ? design.yaml.valueAt(inner) : {});
    if (Object.keys(options).every((key) => SHAPE_KEYS.includes(key)))
      return void design.edit({ kind: 'set', at, value: field });

    const given = isMapping(field) ? field : { type: field };
    edit(...SHAPE_KEYS.map((key): Edit => ({ kind: 'set', at: [...at, key], value: given[key] })));
  }

  return (
    <>
      <div className="field-row">
        <NameInput at={at} label={`Name of ${name}`} name={name} />
        <select
          aria-label={`Type of ${name}`}
          value={shapeOf(value)}
          disabled={isFixed}
          onChange={({ target }) => reshape(target.value)}
        >
          {[...new Set([...shapes, shapeOf(value)])].map((shape) => (
            <option key={shape}>{shape}</option>
          ))}
        </select>
        <label className="choice">
          <input
            type="checkbox"
            aria-label={`${name} is required`}
            checked={options.required === true}
            disabled={isFixed}
            onChange={({ target }) =>
              edit({ kind: 'set', at: [...at, 'required'], value: target.checked || undefined })
            }
          />
          required
        </label>
        <IconButton
          icon="more"
          label={`Options of ${name}`}
          data-set={hasOptions}
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        />
        {!isFixed && (
          <IconButton icon="close" label={`Remove ${name}`} onClick={() => design.edit({ kind: 'remove', at })} />
        )}
      </div>
      <AnchorNote at={at} />
      <Findings at={at} />
      {isOpen && (
        <DesignContext value={{ ...design, edit, type }}>
          <fieldset className="group" aria-label={`Options of ${name}`} onFocus={() => setOpen(true)}>
            <SchemaForm at={at} except={[...SHAPE_KEYS, 'required']} />
          </fieldset>
        </DesignContext>
      )}
      {inner && (
        <div className="nested">
          <FieldList at={inner} owner={name} found={found} />
        </div>
      )}
    </>
  );
}

/** Such as `date`, `object` or `list of text`. */
function shapeOf(field: unknown): string {
  if (!isMapping(field)) return String(field);
  if (field.list !== undefined) return LIST_OF + shapeOf(field.list);
  return field.fields === undefined ? String(field.type ?? 'text') : OBJECT;
}

function fieldOfShape(shape: string, fields: unknown): unknown {
  if (shape.startsWith(LIST_OF)) return { list: fieldOfShape(shape.slice(LIST_OF.length), fields) };
  return shape === OBJECT ? { fields } : shape;
}
