import type { ReactNode } from 'react';
import type { RejectedSelection } from '../../../store/rejections/selection.js';
import { change } from '../../api/hooks.js';
import { Ask } from '../../parts/ask.js';
import { counted, newer, number } from '../../parts/format.js';

/** Both actions touch only the rows that were counted. */
interface Chosen {
  readonly selection: RejectedSelection;
  readonly count: number;
  /** As it came with the count. */
  readonly shown: string | undefined;
}

export function Recycle({ selection, count, shown }: Chosen) {
  async function recycle(): Promise<string> {
    const { loaded, rejected, skipped, obstacles, unlisted } = await change('recycleSelection', {
      ...selection,
      shown,
    });
    const skips = skipped > 0 ? ` ${number(skipped)} could not run: ${obstacles.join(' ')}` : '';
    return `${counted(loaded, 'row')} loaded, ${number(rejected)} rejected again.${skips}${newer(unlisted)}`;
  }

  return (
    <Ask
      label={selection.ids ? 'Recycle' : 'Recycle all'}
      verb="Recycle"
      title={`Recycle ${counted(count, 'row')}?`}
      onConfirm={recycle}
    >
      <p>Each runs through the checks and steps again, and leaves this list if it loads.</p>
    </Ask>
  );
}

/** @param children what becomes of the rows */
export function Discard({ selection, count, shown, children }: Chosen & { readonly children: ReactNode }) {
  async function discard(): Promise<string> {
    const { discarded, unlisted } = await change('discardRejected', { ...selection, shown });
    return `Discarded ${counted(discarded, 'row')}.${newer(unlisted)}`;
  }

  return (
    <Ask
      label={selection.ids ? 'Discard' : 'Discard all'}
      verb="Discard"
      tone="danger"
      title={`Discard ${counted(count, 'row')}?`}
      onConfirm={discard}
    >
      <p>{children} This cannot be undone.</p>
      {count > 1 && (
        <label>
          Type {count} to confirm
          <input required inputMode="numeric" pattern={String(count)} autoComplete="off" />
        </label>
      )}
    </Ask>
  );
}
