import type { Config } from '../definition/config.js';
import type { MessageType } from '../definition/message-type.js';
import type { SourceDefinition } from '../definition/source-definition.js';
import { Conflict, NotFound, UsageError } from '../errors/usage-error.js';
import { pastContention } from '../postgres/past-contention.js';
import { normalPath, setKey } from '../source/paths.js';
import { TEXT } from '../source/row-notes.js';
import { typeRow } from '../source/type-row.js';
import { groupBy } from '../values/group-by.js';
import { parseJson, stringifyForJsonb } from '../values/json.js';
import { isList, isObject } from '../values/kinds.js';
import { keyOf } from '../values/loose-keys.js';
import { toText } from '../values/text.js';
import type { Value } from '../values/value.js';
import { audit } from './audit.js';
import type { Installation } from './installation.js';
import { numberSecrets, restoreSecrets } from './masking.js';
import { isRowId, rowIds } from './rejected-selection.js';

/** Its parts apply in this order. */
export interface RejectedEdit {
  readonly id: string;
  /** The whole row, as JSON. A mask that is left in place keeps its value. */
  readonly data?: string | undefined;
  /** Values as they would stand in a CSV file: an empty one is NULL, and one for an object or a list is JSON. */
  readonly set?: Readonly<Record<string, string>> | undefined;
  readonly unset?: readonly string[] | undefined;
}

export interface Edited {
  readonly changed: boolean;
  /** Why the row does not yet fit its fields. Checks and steps have their say when it is recycled. */
  readonly error: string | null;
}

/** Why an edit was not made. */
export interface Refused {
  readonly refusal: string;
}

interface HeldRow {
  readonly id: string;
  readonly type: string;
  readonly data: string;
}

interface Draft extends HeldRow, Pick<Edited, 'error'> {}

/** Changes a rejected row for the next recycling. */
export async function editRejected(installation: Installation, edit: RejectedEdit): Promise<Edited> {
  const [result] = await applyEdits(installation, [edit]);
  if (result instanceof UsageError) throw result;
  return result as Edited;
}

/** Changes rows in one transaction, each at most once. An edit that is refused does not stop the others. */
export async function editManyRejected(
  installation: Installation,
  { edits }: { readonly edits: readonly RejectedEdit[] },
): Promise<{ results: (Edited | Refused)[] }> {
  const results = await applyEdits(installation, edits);
  return { results: results.map((result) => (result instanceof UsageError ? { refusal: result.message } : result)) };
}

async function applyEdits(
  installation: Installation,
  edits: readonly RejectedEdit[],
): Promise<(Edited | UsageError)[]> {
  const config = await installation.config();
  const db = await installation.database();

  return pastContention(() =>
    db.transaction(async (transaction) => {
      const { rows } = await transaction.query<HeldRow>(
        `select id, type, data::text from ${db.schema}.rejections where id = any ($1) order by id for update`,
        [edits.map(({ id }) => id).filter(isRowId)],
      );
      const held = new Map(rows.map((row) => [String(row.id), row]));
      const outcomes = edits.map((edit) => draftOrRefusal(config, held.get(edit.id), edit));
      const drafts = outcomes.filter((outcome): outcome is Draft => !(outcome instanceof UsageError));

      const updated = await transaction.query<Pick<HeldRow, 'id' | 'type'>>(
        `update ${db.schema}.rejections r set data = draft.data::jsonb, edited = true, recycle_key = null
       from unnest($1::bigint[], $2::text[]) draft (id, data)
       where r.id = any ($1) and r.id = draft.id and r.data <> draft.data::jsonb
       returning r.id::text, type`,
        [drafts.map(({ id }) => id), drafts.map(({ data }) => data)],
      );

      for (const [type, mended] of groupBy(updated.rows, (row) => row.type)) {
        const ids = mended.map(({ id }) => id);
        await audit(installation, transaction, { action: 'mend', type, affected: ids.length, detail: { ids } });
      }

      const changed = new Set(updated.rows.map(({ id }) => id));
      return outcomes.map((outcome) =>
        outcome instanceof UsageError ? outcome : { changed: changed.has(outcome.id), error: outcome.error },
      );
    }),
  );
}

function draftOrRefusal(config: Config, row: HeldRow | undefined, edit: RejectedEdit): Draft | UsageError {
  try {
    rowIds([edit.id]);
    if (!row)
      throw new NotFound(`There is no rejected row ${edit.id}. One that was recycled has gone or has a new id.`);

    const type = config.types.find(({ name }) => name === row.type);
    if (!type) throw new Conflict(`"${row.type}" is no type, so nothing would run this row again.`);

    const data = edited(type, parseJson(row.data), edit);
    const { error = null } = typeRow(type.source, data, 1);
    return { id: edit.id, type: type.name, data: stringifyForJsonb(data), error };
  } catch (error) {
    if (error instanceof UsageError) return error;
    throw error;
  }
}

function edited({ source }: MessageType, old: Value, { data, set = {}, unset = [] }: RejectedEdit): Value {
  const whole =
    data === undefined ? old : restoreSecrets(source, jsonOf(data, 'The row'), numberSecrets(source, old).secrets);
  if (Object.keys(set).length + unset.length === 0) return whole;

  const row: Record<string, Value> = isObject(whole) ? { ...whole } : { [TEXT]: whole };
  // In a copy, since the row gains and loses keys.
  const keyFor = (name: string) => (Object.hasOwn(row, name) ? name : keyOf({ ...row }, name));

  for (const [name, text] of Object.entries(set)) {
    const key = keyFor(name);
    const before = key === undefined ? null : (row[key] ?? null);
    if (text === toText(before)) continue;

    const isNested = isList(before) || isObject(before) || (/^\s*[[{]/.test(text) && isNestedField(source, name));
    setKey(row, key ?? name, text === '' ? null : isNested ? jsonOf(text, `The value of "${name}"`) : text);
  }

  for (const name of unset) {
    const key = keyFor(name);
    if (key === undefined) throw new UsageError(`The row has no "${name}".`);
    delete row[key];
  }
  return row;
}

function isNestedField({ fields }: SourceDefinition, key: string): boolean {
  return fields.some(({ name, from = name, shape }) => shape.kind !== 'scalar' && normalPath(from) === normalPath(key));
}

function jsonOf(text: string, what: string): Value {
  try {
    return parseJson(text);
  } catch (error) {
    throw new UsageError(`${what} is not JSON: ${(error as Error).message}`);
  }
}
