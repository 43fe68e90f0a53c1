import { NotFound } from '../../errors/usage-error.js';
import type { Outcome } from '../../formula/formula.js';
import { selectJson } from '../../postgres/select-json.js';
import type { Envelope } from '../../store/messages/envelope.js';
import { keyRange } from '../../store/messages/record-key.js';
import type { RecordStatus } from '../../store/messages/states.js';
import {
  type DeadSelection,
  IS_SELECTED,
  NEWEST_FIRST,
  SHOWN_LETTERS,
  selectionValues,
} from '../dead-letters/dead-selection.js';
import type { Installation } from '../installation.js';
import { maskEnvelope, type ShownBody, showBody, sourcesOf } from './masking.js';

export interface LoggedError {
  readonly at: string;
  readonly attempt: number | null;
  readonly row: number | null;
  readonly step: string | null;
  readonly severity: 'error' | 'fatal';
  readonly code: string | null;
  readonly message: string;
  /** The steps that the row had taken. */
  readonly path: readonly { readonly step: string; readonly outcome: Outcome }[] | null;
}

interface StoredDetail {
  readonly type: string;
  readonly id: string;
  readonly key: string;
  readonly status: RecordStatus;
  /** An edit names it, and is refused if the record has changed since. */
  readonly version: number;
  /** For a replay or a discard of this one. */
  readonly shown: string;
  readonly updatedAt: string;
  readonly dueAt: string | null;
  readonly attempts: number;
  readonly cause: string | null;
  readonly step: string | null;
  readonly code: string | null;
  readonly reason: string | null;
  /** Some of its work has committed, and will not run again. */
  readonly partlyApplied: boolean;
  readonly envelope: Envelope | null;
  /** The latest entries of the error log, oldest first. */
  readonly errors: readonly LoggedError[];
}

export type MessageDetail = StoredDetail & ShownBody;

export type BodyView = (type: string, bytes: Buffer | null, envelope: Envelope | null) => ShownBody;

const ERRORS_SHOWN = 100;

/** One message, whatever its status. Given an id that several share, it shows one of them. */
export async function showMessage(
  installation: Installation,
  { type, key }: { type: string; key: string },
  view?: BodyView,
): Promise<MessageDetail> {
  const [low, high] = keyRange(key);
  const [message] = await selectDetails(
    installation,
    'type = $1 and key >= $2 and key < $3 and (key = $2 or key > $4) order by key limit 1',
    [type, key, high, low],
    view,
  );
  if (message) return message;

  throw new NotFound(`No such message of the type ${type} is on record. It may be past its retention.`);
}

export async function showDead(
  installation: Installation,
  { limit = 10, ...selection }: DeadSelection,
): Promise<{ deadLetters: MessageDetail[] }> {
  const values = await selectionValues(installation, { ...selection, limit });
  return { deadLetters: await selectDetails(installation, `${IS_SELECTED} ${NEWEST_FIRST} limit $5`, values) };
}

async function selectDetails(
  installation: Installation,
  condition: string,
  values: unknown[],
  view?: BodyView,
): Promise<MessageDetail[]> {
  const config = await installation.config();
  const db = await installation.database();

  const rows = await selectJson<StoredDetail & { body: string | null }>(
    db,
    `select type, split_part(key, chr(31), 1) as id, key, status, version, updated_at as "updatedAt", due_at as "dueAt",
       (select ${SHOWN_LETTERS} from (select letter.updated_at) alone) as shown,
       attempts, cause::text, step, code, reason, encode(body, 'base64') as body, envelope,
       status <> 'succeeded' and (reached > 0 or exists (
         select from ${db.schema}.journal j where j.type = letter.type and j.key = letter.key
       )) as "partlyApplied",
       array(
         select json_build_object('at', logged_at, 'attempt', attempt, 'row', row_number, 'step', step,
           'severity', severity, 'code', code, 'message', message, 'path', path)
         from (
           select * from ${db.schema}.error_log entry where entry.type = letter.type and entry.key = letter.key
           order by id desc limit ${ERRORS_SHOWN}
         ) latest order by id
       ) as errors
     from (select * from ${db.schema}.message_records where ${condition}) letter`,
    values,
  );

  const show: BodyView = view ?? ((type, ...kept) => showBody(sourcesOf(config, type), ...kept));
  return rows.map(({ body, envelope, ...row }) => ({
    ...row,
    envelope: envelope && maskEnvelope(envelope),
    ...show(row.type, body === null ? null : Buffer.from(body, 'base64'), envelope),
  }));
}
