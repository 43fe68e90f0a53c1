import { change } from '../../api/hooks.js';
import { Ask } from '../../parts/ask.js';
import { counted, number } from '../../parts/format.js';

interface RecycleProps {
  readonly type: string;
  /** With none, all the rows of the type that were counted. */
  readonly id?: string;
  readonly count?: number;
  readonly shown: string | undefined;
}

export function Recycle({ type, id, count = 1, shown }: RecycleProps) {
  async function recycle(): Promise<string> {
    const { loaded, rejected, skipped } = await change('recycleRejected', { type, ids: id ? [id] : undefined, shown });
    const skips = skipped > 0 ? ` ${number(skipped)} cannot be recycled now.` : '';
    return `${counted(loaded, 'row')} loaded, ${number(rejected)} rejected again.${skips}`;
  }

  return (
    <Ask
      label={id ? 'Recycle' : 'Recycle all'}
      verb="Recycle"
      title={`Recycle ${counted(count, 'row')} of ${type}?`}
      onConfirm={recycle}
    >
      <p>Each runs through the checks and steps again, and leaves this list if it loads.</p>
    </Ask>
  );
}
