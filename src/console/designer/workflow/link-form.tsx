import type { Edit } from '../../../designer/protocol.js';
import { DesignContext, useDesign } from '../design.js';
import { AnchorNote, Findings, useValue } from '../forms/inputs.js';
import { SchemaForm } from '../forms/schema-form.js';
import { Icon, IconButton } from '../icons.js';
import { asMapping } from '../paths.js';
import type { DraftLink, DraftTask } from './tasks.js';

export function LinkForm({ task, link }: { task: DraftTask; link: DraftLink }) {
  const design = useDesign();
  const { at, from, to } = link;
  const { value, isFixed } = useValue({ at });
  const options = Object.keys(asMapping(value)).filter((key) => key !== 'task');

  /** A link with no options is written as its task's name alone, so it grows and shrinks with them. */
  function reshaped(edits: Edit[]): Edit[] {
    const [first] = edits;
    if (first?.kind === 'remove' && options.length === 1 && first.at.at(-1) === options[0])
      return [{ kind: 'set', at, value: from }];
    return typeof value === 'object' || first?.kind === 'remove'
      ? edits
      : [{ kind: 'set', at, value: { task: from } }, ...edits];
  }

  return (
    <>
      <div className="control">
        <div className="form-head">
          <Icon name="link" />
          <h2 className="grow clipped">
            {from} →{' '}
            <button type="button" className="link" onClick={() => design.select(task.at)}>
              {to}
            </button>
          </h2>
          {!isFixed && value !== undefined && (
            <IconButton
              icon="delete"
              label="Remove the link"
              onClick={() => design.edit({ kind: 'remove', at }) && design.select(task.at)}
            />
          )}
        </div>
        <AnchorNote at={at} />
        <LinkFindings link={link} keys={['task']} />
      </div>
      <DesignContext
        value={{
          ...design,
          edit: (...edits) => design.edit(...reshaped(edits)),
          type: (...edits) => design.type(...reshaped(edits)),
        }}
      >
        <SchemaForm at={at} except={['task']} always={['on', 'if']} areOptional />
      </DesignContext>
    </>
  );
}

export function LinkFindings({ link, keys = ['task', 'on', 'if'] }: { link: DraftLink; keys?: readonly string[] }) {
  const { at } = link;
  return [at, ...keys.map((key) => [...at, key])].map((path) => <Findings key={path.join()} at={path} />);
}
