import type { ComponentProps } from 'react';
import type { DeadSelection } from '../../../store/dead-letters/dead-selection.js';
import { change } from '../../api/hooks.js';
import { Ask } from '../../parts/ask.js';
import type { FormValues } from '../../parts/form.js';
import { counted, newer, number } from '../../parts/format.js';

interface DeadActionsProps {
  readonly selection: DeadSelection;
  readonly count: number;
  /** As it came with the count. */
  readonly shown: string | undefined;
  readonly suffix?: string;
  /** Known only for a single message. */
  readonly partlyApplied?: boolean;
}

/** Both act only on the letters that were counted. */
export function DeadActions({ selection, count, shown, suffix = '', partlyApplied }: DeadActionsProps) {
  const what = counted(count, 'dead letter');
  const changeFor = ({ limit }: FormValues) => ({ ...selection, all: true, shown, limit: Number(limit ?? count) });

  async function replay(values: FormValues): Promise<string> {
    const rate = values.rate ? Number(values.rate) : undefined;
    const { replayed, unlisted, mended } = await change('replayDead', { ...changeFor(values), rate });
    const others = mended > 0 ? ` Left alone, to be recycled with their mended rows: ${number(mended)}.` : '';
    return `Replaying ${counted(replayed, 'message')}.${newer(unlisted)}${others}`;
  }

  async function discard(values: FormValues): Promise<string> {
    const { discarded, unlisted } = await change('discardDead', changeFor(values));
    return `Discarded ${counted(discarded, 'message')}.${newer(unlisted)}`;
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
        {partlyApplied && (
          <p className="notice warn">Part of it has committed. That work stays, and the rest never runs.</p>
        )}
        {partlyApplied === undefined && <p>If part of a message has committed, that work stays.</p>}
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
