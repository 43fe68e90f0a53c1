import { EMPTY_JOURNAL } from '../../engine/journal.js';
import type { Outcome } from '../../formula/formula.js';
import type { Database } from '../../postgres/database.js';
import { selectJson } from '../../postgres/select-json.js';
import type { StoreAccess } from '../access.js';
import type { DeadSelection } from '../dead-letters/dead-selection.js';
import { IS_SELECTED, NEWEST_FIRST, SHOWN_LETTERS, selectionValues } from '../dead-letters/dead-selection.js';
import type { DeadLetter } from '../dead-letters/find-dead.js';
import type { Envelope } from './envelope.js';
import { keyRange } from './record-key.js';
import type { RecordStatus } from './states.js';

export interface Retrying extends Pick<DeadLetter, 'id' | 'key' | 'attempts' | 'step'> {
  readonly reason: string | null;
  readonly dueAt: string | null;
}

const SHOWN = 10;

/** The messages of a type that were last told to try again, and why. */
export async function listRetrying(store: StoreAccess, { type }: { type: string }): Promise<{ messages: Retrying[] }> {
  const db = await store.database();
  const messages = await selectJson<Retrying>(
    db,
    `select split_part(key, chr(31), 1) as id, key, attempts, step, reason, due_at as "dueAt"
     from ${db.schema}.message_records where type = $1 and status = 'retrying' order by updated_at desc limit ${SHOWN}`,
    [type],
  );
  return { messages };
}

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

export interface StoredDetail {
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
  /** It is unresolved, but some of its work has committed and will not run again. */
  readonly partlyApplied: boolean;
  /** Its rows that are on the list of rejected rows. Even a success may have some. */
  readonly rejectedRows: number;
  /** How often it has come again and been dropped, and when it last did. */
  readonly duplicates: number;
  readonly duplicatedAt: string | null;
  readonly envelope: Envelope | null;
  /** The latest entries of the error log, oldest first. */
  readonly errors: readonly LoggedError[];
}

/** The body is in Base64. */
export type DetailWithBody = StoredDetail & { readonly body: string | null };

const ERRORS_SHOWN = 100;

/** The message with this key, or else the first with this id, if any. */
export function detailsOf(db: Database, type: string, key: string): Promise<DetailWithBody[]> {
  const [low, high] = keyRange(key);
  const condition = 'type = $1 and key >= $2 and key < $3 and (key = $2 or key > $4) order by key limit 1';
  return selectDetails(db, condition, [type, key, high, low]);
}

export async function deadDetails(store: StoreAccess, selection: DeadSelection): Promise<DetailWithBody[]> {
  const values = await selectionValues(store, selection);
  return selectDetails(await store.database(), `${IS_SELECTED} ${NEWEST_FIRST} limit $5`, values);
}

function selectDetails(db: Database, condition: string, values: unknown[]): Promise<DetailWithBody[]> {
  // A row up to "reached" is finished unless it has a journal, which is empty if the row committed nothing.
  return selectJson(
    db,
    `select type, split_part(key, chr(31), 1) as id, key, status, version, updated_at as "updatedAt", due_at as "dueAt",
       (select ${SHOWN_LETTERS} from (select letter.updated_at) alone) as shown,
       attempts, cause::text, step, code, reason, encode(body, 'base64') as body, envelope,
       coalesce(duplicates, 0) as duplicates, duplicated_at as "duplicatedAt",
       status not in ('succeeded', 'discarded') and (
         select reached > count(*) filter (where row_number <= reached)
           or count(*) filter (where entries <> '${EMPTY_JOURNAL}') > 0
         from ${db.schema}.journal j where j.type = letter.type and j.key = letter.key
       ) as "partlyApplied",
       (select count(*) from ${db.schema}.rejections r where r.type = letter.type and r.key = letter.key) as "rejectedRows",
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
}
