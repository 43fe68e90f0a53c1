import { isMapping } from '../../../definition/document/place.js';
import { writtenValue } from '../../../designer/edits/splicer.js';
import type { Path } from '../../../designer/protocol.js';
import { useDesign } from '../design.js';
import { AnchorNote, CommitInput, Findings, focusNext, NameInput, useValue } from '../forms/inputs.js';
import { DataInput } from '../forms/scalar-controls.js';
import { descriptionOf } from '../forms/schema.js';
import { IconButton } from '../icons.js';
import { asMapping } from '../paths.js';

const VARIABLES = ['variables'];

export function Variables() {
  const { schema, edit } = useDesign();
  const { value, isFixed } = useValue({ at: VARIABLES });
  const names = Object.keys(asMapping(value));

  function add(name: string): void {
    if (names.includes(name)) return;
    focusNext([...VARIABLES, name]);
    edit({ kind: 'set', at: [...VARIABLES, name], value: '' });
  }

  return (
    <fieldset className="field" aria-label="Variables">
      <small>{descriptionOf(schema, VARIABLES)}</small>
      {names.map((name) => (
        <Variable key={name} at={[...VARIABLES, name]} name={name} />
      ))}
      <AnchorNote at={VARIABLES} />
      <Findings at={VARIABLES} />
      {!isFixed && (
        <CommitInput className="adder" label="Add a variable" placeholder="+ New variable" value="" onCommit={add} />
      )}
    </fieldset>
  );
}

function Variable({ at, name }: { at: Path; name: string }) {
  const { yaml, schema } = useDesign();
  const { value, isFixed, set } = useValue({ at });
  const defaultAt = isMapping(value) ? [...at, 'default'] : at;

  function persist(isWanted: boolean): void {
    const initial = writtenValue(yaml, defaultAt) ?? null;
    // A mapping by itself would be taken for the variable's options.
    set(
      isWanted || isMapping(yaml.valueAt(defaultAt))
        ? { default: initial, persistent: isWanted || undefined }
        : initial,
    );
  }

  return (
    <div className="control">
      <div className="field-row variable">
        <NameInput at={at} label={`Name of ${name}`} name={name} />
        <DataInput at={defaultAt} label={`Default of ${name}`} isKept />
        <label className="choice" title={descriptionOf(schema, [...at, 'persistent'])}>
          <input
            type="checkbox"
            aria-label={`${name} is persistent`}
            checked={asMapping(value).persistent === true}
            disabled={isFixed}
            onChange={({ target }) => persist(target.checked)}
          />
          persistent
        </label>
        {!isFixed && <IconButton icon="close" label={`Remove ${name}`} onClick={() => set(undefined)} />}
      </div>
      <AnchorNote at={at} />
      {[at, [...at, 'default'], [...at, 'persistent']].map((path) => (
        <Findings key={path.join()} at={path} />
      ))}
    </div>
  );
}
