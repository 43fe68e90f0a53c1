import type { MessageType } from '../../definition/message-type.js';
import { RowJournal } from '../../engine/journal.js';
import type { RowInput } from '../../engine/row-run.js';
import type { MessageRecord } from '../../store/messages/records.js';
import type { Job } from './job.js';
import { ReceivedInfo } from './message-info.js';
import type { Settlement } from './settlement.js';

export const DUPLICATE: Settlement = { kind: 'duplicate' };
export const CONFLICT = 'This id has come before with another body. Give each message its own id.';

/** Less than a broker's delay can be early by. */
const NEARLY_DUE_MS = 50;

/** What a record that exists says of a message that has come again. */
export function triage(job: Job, record: MessageRecord): Settlement | 'run' | 'conflict' {
  const open = record.status === 'retrying' || record.status === 'waiting';
  if (job.storedVersion !== undefined) return open && record.version === job.storedVersion ? 'run' : DUPLICATE;

  const otherBody = record.bodyHash !== null && record.bodyHash !== job.bodyHash;
  if (otherBody && (open || job.idFrom !== 'formula' || record.isBrokersId)) return 'conflict';

  const { redelivered } = job.incoming;
  if (record.status === 'dead' && redelivered && !otherBody) return { kind: 'dead', reason: record.reason ?? '' };
  if (!open || record.stored) return DUPLICATE;

  // A second copy must not use up the attempts ahead of their time.
  const dueInMs = record.dueInMs ?? 0;
  return dueInMs > NEARLY_DUE_MS ? { kind: 'retry', delayMs: Math.ceil(dueInMs) } : 'run';
}

/** The rows that this attempt runs, or why the job cannot go on from its record. */
export function rowsToRun(type: MessageType, job: Job, record: MessageRecord | undefined): RowInput[] | string {
  if (job.refusal !== undefined) return job.refusal;

  const { body, rows } = job.decoded;
  const message = new ReceivedInfo(
    type.name,
    job.incoming,
    job.id,
    (record?.attempts ?? 0) + 1,
    () => body,
    job.traceHeaders,
  );
  if (!record) return rows.map((source) => ({ source, message }));

  const inputs: RowInput[] = [];
  for (const source of rows) {
    const entries = record.journal?.[source.number];
    if (entries === undefined && source.number <= record.reached) continue;

    const recorded = entries === undefined ? undefined : new RowJournal(entries);
    const misfit = recorded?.misfit(type);
    if (misfit) return `Row ${source.number} committed some work and cannot go on: ${misfit}.`;
    inputs.push({ source, message, recorded });
  }
  return inputs;
}
