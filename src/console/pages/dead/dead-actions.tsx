import type { ComponentProps } from 'react';
import type { DeadSelection } from '../../../admin/dead-selection.js';
import { useChange } from '../../api/hooks.js';
import { Ask } from '../../parts/dialog.js';
import type { FormValues } from '../../parts/form.js';
import { counted } from '../../parts/format.js';
import { announce } from '../../shell/toasts.js';

interface DeadActionsProps {
  readonly selection: DeadSelection;
  readonly count: number;
  readonly suffix?: string;
}

/** The limit starts at the count on show, and takes the oldest, so that nothing which dies meanwhile goes unseen. */
export function DeadActions({ selection, count, suffix = '' }: DeadActionsProps) {
  const replay = useChange('replayDead', ({ replayed }) => announce(`Replaying ${counted(replayed, 'message')}.`));
  const discard = useChange('discardDead', ({ discarded }) => announce(`Discarded ${counted(discarded, 'message')}.`));

  const what = counted(count, 'dead letter');
  const changeFor = ({ limit }: FormValues) => ({ ...selection, all: true, limit: Number(limit ?? count) });

  return (
    <>
      <Ask
        label={`Replay${suffix}`}
        verb="Replay"
        title={`Replay ${what}?`}
        shortcut={selection.key ? 'r' : undefined}
        change={replay}
        requestFor={(values) => ({ ...changeFor(values), rate: values.rate ? Number(values.rate) : undefined })}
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
      <Ask
        label={`Discard${suffix}`}
        verb="Discard"
        tone="danger"
        title={`Discard ${what}?`}
        change={discard}
        requestFor={changeFor}
      >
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
