import type { Config } from '../../definition/config.js';
import type { MessageType } from '../../definition/message-type.js';
import type { SourceDefinition } from '../../definition/source-definition.js';
import { Conflict, NotFound, UsageError } from '../../errors/usage-error.js';
import { clashOfMend, isSameValue, readsBeyondFields } from '../../origins/rejected/committed-work.js';
import { normalPath, setKey } from '../../source/paths.js';
import { RAW_TEXT } from '../../source/source-row.js';
import { typeRow } from '../../source/type-row.js';
import { actorOf, audit, auditItems } from '../../store/audit.js';
import { type HeldRow, lockForMend, saveMends } from '../../store/rejections/mends.js';
import { obstacleOfLoad } from '../../store/rejections/obstacles.js';
import { isRowId, rowIds } from '../../store/rejections/selection.js';
import { groupBy } from '../../util/group-by.js';
import { parseJson, stringifyForJsonb } from '../../values/json/json.js';
import { matchingKey } from '../../values/json/loose-keys.js';
import { toText } from '../../values/text.js';
import { isList, isObject, type Value } from '../../values/value.js';
import type { Installation } from '../installation.js';
import { numberSecrets, restoreSecrets } from '../messages/masking.js';
import { refuseUnreadKeys } from './unread-keys.js';

/** Its parts apply in this order. */
export interface RejectedEdit {
  readonly id: string;
  /**
   * As a list gave it. With none, a row that has been mended takes no `data`, and takes `set` and `unset` only from
   * whoever mended it.
   */
  readonly version?: number | undefined;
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

interface Draft extends Pick<HeldRow, 'id' | 'data'>, Pick<Edited, 'error'> {}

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

  const actor = actorOf(installation);

  return db.retriedTransaction(async (transaction) => {
    const held = await lockForMend(transaction, edits.map(({ id }) => id).filter(isRowId));
    const outcomes = edits.map((edit) => draftOrRefusal(config, held.get(edit.id), edit, actor));
    const drafts = outcomes.filter((outcome): outcome is Draft => !(outcome instanceof UsageError));

    const updated = await saveMends(transaction, drafts, actor);

    for (const [type, mended] of groupBy(updated, (row) => row.type)) {
      const ids = mended.map(({ id }) => id);
      const event = { action: 'mend', type, affected: ids.length, detail: { ids } } as const;
      await auditItems(transaction, await audit(installation, transaction, event), mended);
    }

    const changed = new Set(updated.map(({ id }) => id));
    return outcomes.map((outcome) =>
      outcome instanceof UsageError ? outcome : { changed: changed.has(outcome.id), error: outcome.error },
    );
  });
}

function draftOrRefusal(
  config: Config,
  row: HeldRow | undefined,
  edit: RejectedEdit,
  actor: string,
): Draft | UsageError {
  try {
    rowIds([edit.id]);
    if (!row)
      throw new NotFound(`There is no rejected row ${edit.id}. One that was recycled has gone or has a new id.`);

    const type = config.types.find(({ name }) => name === row.type);
    if (!type) throw new Conflict(`"${row.type}" is no type, so nothing would run this row again.`);

    const old = parseJson(row.data);
    const data = edited(type, old, edit);
    const typed = typeRow(type.source, data, row.number);

    if (!isSameValue(old, data)) {
      if (!readsBeyondFields(type)) refuseUnreadKeys(type.source, old, data);
      const clash =
        obstacleOfLoad(type, row.load) ??
        clashWithOthers(row, edit, actor) ??
        clashOfMend(
          type,
          { journal: row.journal, hasBody: row.status !== null },
          typeRow(type.source, old, row.number),
          typed,
        );
      if (clash) throw new Conflict(clash);
    }
    return { id: edit.id, data: stringifyForJsonb(data), error: typed.error ?? null };
  } catch (error) {
    if (error instanceof UsageError) return error;
    throw error;
  }
}

/** Why the edit would overwrite another mend, or be overwritten by a worker, if it would. */
function clashWithOthers(
  { version, mendedBy, status }: HeldRow,
  edit: RejectedEdit,
  actor: string,
): string | undefined {
  if (status === 'waiting' || status === 'retrying') {
    return `The row's message is ${status}, and a worker will run it as it came. Mend the row if it is rejected again.`;
  }

  const seen = edit.version ?? (edit.data === undefined && mendedBy === actor ? version : 1);
  if (seen === version) return undefined;
  const change = mendedBy === null ? 'The row is' : `${mendedBy} has mended the row meanwhile, and it is now`;
  return `${change} at version ${version}. List or export it again, and mend that version.`;
}

function edited({ source }: MessageType, old: Value, { data, set = {}, unset = [] }: RejectedEdit): Value {
  const whole =
    data === undefined ? old : restoreSecrets(source, jsonOf(data, 'The row'), numberSecrets(source, old).secrets);
  if (Object.keys(set).length + unset.length === 0) return whole;

  const row: Record<string, Value> = isObject(whole) ? { ...whole } : { [RAW_TEXT]: whole };
  // In a copy, since the row gains and loses keys.
  const keyFor = (name: string) => (Object.hasOwn(row, name) ? name : matchingKey({ ...row }, name));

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
