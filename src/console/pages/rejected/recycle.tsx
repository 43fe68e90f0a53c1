import { useChange } from '../../api/hooks.js';
import { Ask } from '../../parts/dialog.js';
import { counted } from '../../parts/format.js';
import { announce } from '../../shell/toasts.js';

/** With no `id`, all the rows of the type. */
export function Recycle({ type, id, count = 1 }: { type: string; id?: string; count?: number }) {
  const recycle = useChange('recycleRejected', ({ loaded, rejected, skipped }) => {
    const skips = skipped > 0 ? ` ${skipped} cannot be recycled now.` : '';
    announce(`${counted(loaded, 'row')} loaded, ${rejected} rejected again.${skips}`);
  });

  return (
    <Ask
      label={id ? 'Recycle' : 'Recycle all'}
      verb="Recycle"
      title={`Recycle ${counted(count, 'row')} of ${type}?`}
      change={recycle}
      requestFor={() => ({ type, ids: id ? [id] : undefined })}
    >
      <p>Each runs through the checks and steps again, and leaves this list if it loads.</p>
    </Ask>
  );
}
