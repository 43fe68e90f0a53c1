import { STEP_KEYS } from '../../../definition/steps/operation-kind.js';
import { freeName, namedIn } from '../../../designer/paths.js';
import type { Edit, Path } from '../../../designer/protocol.js';
import { roleAt } from '../../../designer/schema-paths.js';
import { linkTo } from '../../shell/location.js';
import { DesignContext, useDesign } from '../design.js';
import { AnchorNote, Findings, NameInput, useValue } from '../forms/inputs.js';
import { SchemaForm } from '../forms/schema-form.js';
import { Icon, IconButton } from '../icons.js';
import { asMapping } from '../paths.js';
import { useFiles } from '../queries.js';
import { Outcomes } from './outcomes.js';
import { useStepActions } from './step-actions.js';
import { OPERATIONS, operationIn } from './steps.js';

/** Those of an operation's keys that nearly every step has, and so are shown before they are written. */
const USUAL = ['match', 'set', 'as', 'params'];

export function StepForm({ at }: { at: Path }) {
  const design = useDesign();
  const { yaml, schema, isReadOnly } = design;
  const step = asMapping(useValue({ at }).value);
  const { canShift, shift, copy, remove } = useStepActions(at);

  const operation = operationIn(step);
  const own: readonly string[] = operation ? [operation, ...STEP_KEYS[operation]] : OPERATIONS;
  const others = [...OPERATIONS, ...Object.values(STEP_KEYS).flat()].filter(
    (key) => !own.includes(key) && !(key in step),
  );
  const always = [operation ?? '', ...USUAL].filter((key) => own.includes(key));

  /** A step that still has the name that it was added with is named after its table, once that is picked. */
  function edit(...edits: Edit[]): boolean {
    const [first] = edits;
    const isUnnamed = String(step.name).replace(/\d+$/, '') === operation;
    if (!isUnnamed || first?.kind !== 'set' || roleAt(schema, first.at) !== 'table') return design.edit(...edits);

    const words = String(first.value ?? '').match(/[a-z\d]+/gi) ?? [];
    const name = operation + words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join('');
    const taken = namedIn(yaml.data, ['steps']).map((each) => each.name);
    return design.edit(...edits, { kind: 'rename', at, name: freeName(name, taken) });
  }

  return (
    <DesignContext value={{ ...design, edit }}>
      <div className="control">
        <div className="form-head">
          <Icon name={operation ?? ''} />
          <NameInput at={at} label="Name of the step" name={String(step.name ?? '')} />
          {!isReadOnly && (
            <>
              <IconButton icon="up" label="Move up" disabled={!canShift(-1)} onClick={() => shift(-1)} />
              <IconButton icon="down" label="Move down" disabled={!canShift(1)} onClick={() => shift(1)} />
              <IconButton icon="copy" label="Copy the step" onClick={copy} />
              <IconButton icon="delete" label="Remove the step" onClick={remove} />
            </>
          )}
        </div>
        <AnchorNote at={at} />
        {[at, [...at, 'name'], [...at, 'steps']].map((path) => (
          <Findings key={path.join()} at={path} />
        ))}
      </div>
      {operation === 'use' && <SharedSteps name={String(step.use)} />}
      <SchemaForm at={at} except={['name', 'on', 'steps', ...others]} always={always}>
        <Outcomes at={at} />
      </SchemaForm>
    </DesignContext>
  );
}

function SharedSteps({ name }: { name: string }) {
  const file = useFiles().data?.files.find((each) => each.kind === 'steps' && each.name === name);

  return (
    file && (
      <p className="notice">
        <span>
          These steps are shared. Change them in{' '}
          <a href={linkTo('designer', { file: file.path })}>{file.builtIn ?? file.path}</a>.
        </span>
      </p>
    )
  );
}
