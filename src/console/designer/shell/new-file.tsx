import { type ReactNode, useState } from 'react';
import { stringify } from 'yaml';
import { callDesigner, saveDefinition } from '../../api/designer.js';
import { Dialog } from '../../parts/dialog.js';
import { type FormValues, useSubmission } from '../../parts/form.js';
import { Problem } from '../../parts/states.js';
import { goTo } from '../../shell/location.js';
import { announce } from '../../shell/toasts.js';
import { drafts } from '../draft.js';
import { refreshFiles, useTableNames } from '../queries.js';

const FIRST = [{ name: 'first', sql: 'select 1' }];

/** The least that loads, since a file with an error would keep `dev` from reloading any other. */
const STARTERS = {
  'Blank type': { folder: 'types', data: (type: string) => ({ type, steps: FIRST }) },
  Workflow: { folder: 'workflows', data: (workflow: string) => ({ workflow, tasks: FIRST }) },
  'Shared steps': { folder: 'steps', data: () => ({ steps: FIRST }) },
  Check: { folder: 'checks', data: (check: string, table: string) => ({ check, table }) },
};
const FROM_TABLE = 'Type from a table';
type Choice = typeof FROM_TABLE | keyof typeof STARTERS;

export function NewFile({ children }: { children: ReactNode }) {
  const [isOpen, setOpen] = useState(false);

  return (
    <>
      <button type="button" className="primary" onClick={() => setOpen(true)}>
        {children}
      </button>
      {isOpen && <NewFileDialog onClose={() => setOpen(false)} />}
    </>
  );
}

function NewFileDialog({ onClose }: { onClose: () => void }) {
  const [choice, setChoice] = useState<Choice>(FROM_TABLE);
  const tables = useTableNames();
  const { mutate, isPending, error } = useSubmission(async (values) => {
    const path = await create(choice, values);
    drafts.delete(path);
    await refreshFiles();
    onClose();
    goTo('designer', { file: path });
  });

  return (
    <Dialog
      title="New"
      onClose={onClose}
      onSubmit={mutate}
      actions={
        <button type="submit" className="primary" disabled={isPending}>
          {isPending ? 'Working…' : 'Create'}
        </button>
      }
    >
      <div className="segments">
        {([FROM_TABLE, ...Object.keys(STARTERS)] as Choice[]).map((each) => (
          <button key={each} type="button" aria-pressed={each === choice} onClick={() => setChoice(each)}>
            {each}
          </button>
        ))}
      </div>
      <label>
        Name
        <input name="name" required pattern="\w[\w.\-]*" title="Letters, digits, dots, dashes and underscores" />
      </label>
      {(choice === FROM_TABLE || choice === 'Check') && (
        <label>
          Table
          <select name="table" required>
            <option value="">Choose a table</option>
            {tables?.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
          {tables?.length === 0 && <small>There are no tables yet. Add one to schema.sql.</small>}
        </label>
      )}
      {choice === FROM_TABLE && (
        <label>
          Sample message
          <textarea
            name="sample"
            className="code"
            rows={9}
            required
            spellCheck={false}
            placeholder="Paste JSON, CSV or XML"
          />
        </label>
      )}
      <Problem error={error} />
    </Dialog>
  );
}

/** Resolves to the new file's path. */
async function create(choice: Choice, { name = '', table = '', sample = '' }: FormValues): Promise<string> {
  if (choice === FROM_TABLE) {
    const { path, notes } = await callDesigner('createType', { type: name, table, sample });
    announce(notes.join(' '));
    return path;
  }

  const { folder, data } = STARTERS[choice];
  const path = `${folder}/${name}.yaml`;
  await saveDefinition(path, stringify(data(name, table)), null);
  return path;
}
