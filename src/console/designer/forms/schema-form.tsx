import { type ReactNode, useState } from 'react';
import { isMapping } from '../../../definition/document/place.js';
import { valueAt } from '../../../designer/paths.js';
import type { Path } from '../../../designer/protocol.js';
import { schemasAt } from '../../../designer/schema-paths.js';
import { useDesign } from '../design.js';
import { IconButton } from '../icons.js';
import { asMapping } from '../paths.js';
import { UnmappedColumns, useColumns } from './columns.js';
import { FormulaInput } from './formula-input.js';
import { AnchorNote, Chip, CommitInput, Findings, focusNext, NameInput, useValue, type ValueProps } from './inputs.js';
import { DataInput, Scalar } from './scalar-controls.js';
import { descriptionOf, emptyValueOf, takes, titleOf } from './schema.js';

/** The whole file as a form. */
export function FileForm() {
  return (
    <div className="form">
      <SchemaForm at={[]} except={['anchors']} />
    </div>
  );
}

interface SchemaFormProps {
  readonly at: Path;
  /** Keys that are edited elsewhere, or do not apply. */
  readonly except?: readonly string[];
  /** Keys that come first, and have a field even where the file lacks them. */
  readonly always?: readonly string[];
  /** Those of `always` leave the file when they are emptied. */
  readonly areOptional?: boolean;
  /** They stand between the fields and the offers of further keys. */
  readonly children?: ReactNode;
}

/** A field for each key that the mapping at a path has or needs, and an offer of each other key of its schema. */
export function SchemaForm({ at, except = [], always = [], areOptional, children }: SchemaFormProps) {
  const { schema } = useDesign();
  const { value, isFixed } = useValue({ at });
  const [opened, setOpened] = useState<readonly string[]>([]);

  const { properties = {}, required = [] } = schemasAt(schema, at).find((form) => form.properties) ?? {};
  const written = Object.keys(asMapping(value));
  const keys = [...new Set([...always, ...Object.keys(properties), ...written])].filter((key) => !except.includes(key));
  const isShown = (key: string) =>
    [written, required, opened, isFixed ? [] : always].some((list) => list.includes(key));

  function open(key: string): void {
    focusNext([...at, key]);
    setOpened([...opened, key]);
  }

  return (
    <>
      {keys.filter(isShown).map((key) => (
        <Field
          key={key}
          at={[...at, key]}
          isKept={required.includes(key) || (always.includes(key) && !areOptional)}
          onTouch={() => setOpened([...opened.filter((other) => other !== key), key])}
          onRemove={() => setOpened(opened.filter((other) => other !== key))}
        />
      ))}
      {children}
      {!isFixed && (
        <div className="chips">
          {children && <small>More options</small>}{' '}
          {keys.map(
            (key) =>
              !isShown(key) && (
                <Chip
                  key={key}
                  label={titleOf(key)}
                  title={descriptionOf(schema, [...at, key])}
                  onClick={() => open(key)}
                />
              ),
          )}
        </div>
      )}
    </>
  );
}

interface FieldProps {
  readonly at: Path;
  readonly isKept?: boolean;
  /** A field that has had the focus stays when it is emptied. */
  readonly onTouch?: () => void;
  readonly onRemove?: () => void;
}

/** One key: its title, its description and the control for its value. */
export function Field({ at, isKept, onTouch, onRemove }: FieldProps) {
  const { schema } = useDesign();
  const { value, isFixed, set } = useValue({ at });
  const label = titleOf(String(at.at(-1)));

  function remove(): void {
    onRemove?.();
    if (value !== undefined) set(undefined);
  }

  return (
    <fieldset className="field" aria-label={label} onFocus={onTouch}>
      <div className="field-head">
        <b>{label}</b>
        <small>{descriptionOf(schema, at)}</small>
        {!isKept && !isFixed && <IconButton icon="close" label={`Remove ${label}`} onClick={remove} />}
      </div>
      <Value {...{ at, label, isKept }} />
    </fieldset>
  );
}

type ControlProps = ValueProps & { readonly isOperand?: boolean };

/** The control for whatever the schema allows at a path, and what is wrong there. */
export function Value(props: ControlProps) {
  return (
    <div className="control">
      <Control {...props} />
      <AnchorNote at={props.at} />
      <Findings at={props.at} />
    </div>
  );
}

function Control(props: ControlProps) {
  const { value, isFixed, set } = useValue(props);
  const forms = schemasAt(useDesign().schema, props.at);
  const scalars = forms.filter((form) => form.type && !takes(form, 'object') && !takes(form, 'array'));
  const mapping = forms.find((form) => takes(form, 'object'));
  const list = forms.find((form) => takes(form, 'array'));

  if (mapping?.properties?.value && scalars.length > 0) {
    // A comparison has its sign already, and needs no second choice unless its value is a fixed one.
    if (props.isOperand && !isMapping(value)) return <FormulaInput {...props} />;
    return <Term {...props} keys={Object.keys(mapping.properties)} />;
  }
  if (list && (Array.isArray(value) || forms.length === 1)) return <List {...props} />;
  if (mapping && (isMapping(value) || scalars.length === 0)) {
    if (!mapping.properties) return <Entries {...props} />;
    return (
      <div className="group">
        <SchemaForm
          at={props.at}
          always={Object.keys(mapping.properties).length <= 2 ? Object.keys(mapping.properties) : []}
        />
      </div>
    );
  }
  if (scalars.length === 0) return <DataInput {...props} />;

  return (
    <>
      <Scalar {...props} forms={scalars} />
      {!isFixed && (mapping ?? list) && (
        <button type="button" className="link" onClick={() => set(mapping ? {} : [value ?? ''])}>
          {mapping ? 'Give options instead' : 'Give several'}
        </button>
      )}
    </>
  );
}

const SIGNS: Readonly<Record<string, string>> = { value: 'fixed', ne: '≠', lt: '<', lte: '≤', gt: '>', gte: '≥' };

/** A formula, or one under a key that says how to take it, such as `{ value: open }` or `{ gte: since }`. */
function Term({ keys, ...props }: ValueProps & { readonly keys: readonly string[] }) {
  const { at, label } = props;
  const { yaml, edit } = useDesign();
  const { value, isFixed } = useValue(props);
  const [key, second] = Object.keys(asMapping(value));
  const inner = key === undefined ? at : [...at, key];

  if (second !== undefined) {
    return (
      <div className="group">
        <SchemaForm at={at} />
      </div>
    );
  }

  function choose(chosen: string): void {
    const formula = key === 'isNull' ? '' : (yaml.writtenAt(inner) ?? '');
    if (chosen === 'isNull') edit({ kind: 'set', at, value: { isNull: true } });
    else if (chosen === '') edit({ kind: 'setFormula', at, formula });
    else edit({ kind: 'set', at, value: { [chosen]: '' } }, { kind: 'setFormula', at: [...at, chosen], formula });
  }

  return (
    <div className="term">
      <select
        aria-label={`Kind of ${label}`}
        value={key ?? ''}
        disabled={isFixed}
        onChange={({ target }) => choose(target.value)}
      >
        <option value="">=</option>
        {keys.map((each) => (
          <option key={each} value={each}>
            {SIGNS[each] ?? titleOf(each).toLowerCase()}
          </option>
        ))}
      </select>
      {key === undefined ? <FormulaInput {...props} /> : <Value at={inner} label={label} isKept isOperand />}
    </div>
  );
}

function List({ at, label }: ValueProps) {
  const { schema, edit } = useDesign();
  const { value, isFixed } = useValue({ at });
  const length = Array.isArray(value) ? value.length : 0;

  function add(): void {
    focusNext([...at, length]);
    edit({ kind: 'insert', at: [...at, length], value: emptyValueOf(schema, [...at, length]) });
  }

  return (
    <>
      {Array.from({ length }, (_, index) => [...at, index]).map((element, index) => (
        <div key={element.join()} className="element">
          <Value at={element} label={`${label} ${index + 1}`} isKept />
          {!isFixed && (
            <IconButton
              icon={isMapping(valueAt(value, [index])) ? 'delete' : 'close'}
              label={`Remove ${label} ${index + 1}`}
              onClick={() => edit({ kind: 'remove', at: element })}
            />
          )}
        </div>
      ))}
      {!isFixed && (
        <div className="chips">
          <Chip label={length > 0 ? 'Another' : 'Add one'} title={`Add to ${label}`} onClick={add} />
        </div>
      )}
    </>
  );
}

/** A mapping whose keys the user names, or picks from a table's columns. */
function Entries({ at, label }: ValueProps) {
  const { schema, edit } = useDesign();
  const { value, isFixed } = useValue({ at });
  const columns = useColumns(at);
  const keys = Object.keys(asMapping(value));

  function add(key: string): void {
    if (keys.includes(key)) return;
    focusNext([...at, key]);
    edit({ kind: 'set', at: [...at, key], value: emptyValueOf(schema, [...at, key]) });
  }

  return (
    <>
      {keys.map((key) => (
        <div key={key} className="entry">
          <NameInput at={[...at, key]} label={`Name of ${key}`} name={key} />
          <Value at={[...at, key]} label={key} isKept />
          {!isFixed && (
            <IconButton
              icon="close"
              label={`Remove ${key}`}
              onClick={() => edit({ kind: 'remove', at: [...at, key] })}
            />
          )}
        </div>
      ))}
      {!isFixed && columns && <UnmappedColumns at={at} columns={columns} />}
      {!isFixed && !columns && (
        <CommitInput className="adder" label={`Add to ${label}`} placeholder="+ New name" value="" onCommit={add} />
      )}
    </>
  );
}
