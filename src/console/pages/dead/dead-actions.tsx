import type { ComponentProps } from 'react';
import type { DeadSelection } from '../../../admin/dead-selection.js';
import { change } from '../../api/hooks.js';
import { Ask } from '../../parts/ask.js';
import type { FormValues } from '../../parts/form.js';
import { counted } from '../../parts/format.js';

interface DeadActionsProps {
  readonly selection: DeadSelection;
  readonly count: number;
  readonly suffix?: string;
}

/** The limit starts at the count on show, and takes the oldest, so that nothing which dies meanwhile goes unseen. */
export function DeadActions({ selection, count, suffix = '' }: DeadActionsProps) {
  const what = counted(count, 'dead letter');
  const changeFor = ({ limit }: FormValues) => ({ ...selection, all: true, limit: Number(limit ?? count) });

  async function replay(values: FormValues): Promise<string> {
    const rate = values.rate ? Number(values.rate) : undefined;
    const { replayed } = await change('replayDead', { ...changeFor(values), rate });
    return `Replaying ${counted(replayed, 'message')}.`;
  }

  async function discard(values: FormValues): Promise<string> {
    const { discarded } = await change('discardDead', changeFor(values));
    return `Discarded ${counted(discarded, 'message')}.`;
  }

  return (
    <>
      <Ask
        label={`Replay${suffix}`}
        verb="Replay"
        title={`Replay ${what}?`}
        shortcut={selection.key ? 'r' : undefined}
        onConfirm={replay}
      >
        <p>The workers run each again from the top. Work that has committed is not repeated.</p>
        {count > 1 && <Limit max={count} defaultValue={count} />}
        {count > 1 && (
          <label>
            Messages a second
            <input name="rate" type="number" min={0.001} step="any" placeholder="As fast as they can" />
          </label>
        )}
      </Ask>
      <Ask label={`Discard${suffix}`} verb="Discard" tone="danger" title={`Discard ${what}?`} onConfirm={discard}>
        <p>A discarded message never runs, and its body is erased. This cannot be undone.</p>
        {count > 1 && <Limit max={count} placeholder={`Type ${count} for all`} />}
      </Ask>
    </>
  );
}

function Limit(props: ComponentProps<'input'>) {
  return (
    <label>
      How many, oldest first
      <input name="limit" type="number" min={1} required {...props} />
    </label>
  );
}
