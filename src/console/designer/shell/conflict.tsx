import { useMemo, useState } from 'react';
import type { FileText } from '../../../designer/protocol.js';
import { Dialog } from '../../parts/dialog.js';
import type { FormValues } from '../../parts/form.js';
import { useDesign } from '../design.js';

export function ConflictNotice({ disk }: { disk: FileText }) {
  const [isOpen, setOpen] = useState(false);

  return (
    <div className="notice warn" role="alert">
      <span className="grow">This file has changed on disk, in lines that you have changed too. Nothing is lost.</span>
      <button type="button" onClick={() => setOpen(true)}>
        Compare and choose
      </button>
      {isOpen && <ConflictDialog key={disk.version} disk={disk} onClose={() => setOpen(false)} />}
    </div>
  );
}

function ConflictDialog({ disk, onClose }: { disk: FileText; onClose: () => void }) {
  const { draft } = useDesign();
  const regions = useMemo(() => [...draft.mergeWith(disk).entries()], [draft, disk]);

  function settle(chosen: FormValues): void {
    const lines = regions.flatMap(([index, { ok, conflict }]) => {
      if (!conflict) return ok;
      return [...(chosen[`mine ${index}`] ? conflict.a : []), ...(chosen[`disk ${index}`] ? conflict.b : [])];
    });
    draft.settle(disk, lines.join('\n'));
  }

  return (
    <Dialog
      title="Choose what to keep"
      onClose={onClose}
      onSubmit={settle}
      actions={
        <button type="submit" className="primary">
          Merge
        </button>
      }
    >
      <p className="muted">Tick one side or both. All other changes are merged, and Undo brings back each version.</p>
      {regions.map(
        ([index, { conflict }]) =>
          conflict && (
            <div key={index} className="sides">
              <Side name={`mine ${index}`} title={`Yours, line ${conflict.aIndex + 1}`} lines={conflict.a} isKept />
              <Side name={`disk ${index}`} title={`On disk, line ${conflict.bIndex + 1}`} lines={conflict.b} />
            </div>
          ),
      )}
    </Dialog>
  );
}

function Side({ name, title, lines, isKept }: { name: string; title: string; lines: string[]; isKept?: boolean }) {
  return (
    <div>
      <label className="choice">
        <input type="checkbox" name={name} defaultChecked={isKept} /> {title}
      </label>
      {lines.length > 0 ? <pre>{lines.join('\n')}</pre> : <small>These lines were removed.</small>}
    </div>
  );
}
