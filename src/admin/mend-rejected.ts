import type { MessageType } from '../definition/message-type.js';
import type { SourceDefinition } from '../definition/source-definition.js';
import { Conflict, NotFound, UsageError } from '../errors/usage-error.js';
import { dropRejections } from '../jobs/rejected/drop.js';
import { REJECTION_PLACE, type RejectionPlace } from '../jobs/rejected/rejections.js';
import { normalPath, setKey } from '../source/paths.js';
import { TEXT } from '../source/row-notes.js';
import { typeRow } from '../source/type-row.js';
import { parseJson, stringifyForJsonb } from '../values/json.js';
import { isList, isObject, keyOf } from '../values/kinds.js';
import { toText } from '../values/text.js';
import type { Value } from '../values/value.js';
import { audit } from './audit.js';
import { secretive } from './find-rejected.js';
import type { Installation } from './installation.js';
import { numberSecrets, restoreSecrets } from './masking.js';
import { isSelected, type RejectedSelection, rejectedValues, rowIds } from './rejected-selection.js';

const DISCARD_PAGE_ROWS = 2000;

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

/** Changes a rejected row for the next recycling. */
export async function editRejected(installation: Installation, edit: RejectedEdit): Promise<Edited> {
  const config = await installation.config();
  const db = await installation.database();

  return db.transaction(async (transaction) => {
    const { rows } = await transaction.query<{ type: string; data: string }>(
      `select type, data::text from ${db.schema}.rejections where id = any ($1) for update`,
      [rowIds([edit.id])],
    );
    const [row] = rows;
    if (!row)
      throw new NotFound(`There is no rejected row ${edit.id}. One that was recycled has gone or has a new id.`);

    const type = config.types.find(({ name }) => name === row.type);
    if (!type) throw new Conflict(`"${row.type}" is no type, so nothing would run this row again.`);

    const data = edited(type, parseJson(row.data), edit);
    const { rowCount } = await transaction.query(
      `update ${db.schema}.rejections set data = $2, edited = true, recycle_key = null where id = $1 and data <> $2`,
      [edit.id, stringifyForJsonb(data)],
    );

    const deed = { action: 'mend', type: type.name, affected: 1, detail: { id: edit.id } } as const;
    if (rowCount > 0) await audit(installation, transaction, deed);
    return { changed: rowCount > 0, error: typeRow(type.source, data, 1).error ?? null };
  });
}

function edited({ source }: MessageType, old: Value, { data, set = {}, unset = [] }: RejectedEdit): Value {
  const whole =
    data === undefined ? old : restoreSecrets(source, jsonOf(data, 'The row'), numberSecrets(source, old).secrets);
  if (Object.keys(set).length + unset.length === 0) return whole;

  const row: Record<string, Value> = isObject(whole) ? { ...whole } : { [TEXT]: whole };
  for (const [name, text] of Object.entries(set)) {
    const key = keyOf(row, name);
    const before = key === undefined ? null : (row[key] ?? null);
    if (text === toText(before)) continue;

    const isNested = isList(before) || isObject(before) || (/^\s*[[{]/.test(text) && isNestedField(source, name));
    setKey(row, key ?? name, text === '' ? null : isNested ? jsonOf(text, `The value of "${name}"`) : text);
  }

  for (const name of unset) {
    const key = keyOf(row, name);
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

/** Gives rejected rows up. A replay of their message leaves them out, and a dead letter with no other row is resolved. */
export async function discardRejected(
  installation: Installation,
  { all, ...selection }: RejectedSelection & { readonly all?: boolean | undefined },
): Promise<{ discarded: number }> {
  if (!all && Object.values(selection).every((given) => given === undefined)) {
    throw new UsageError('Choose rejected rows by type, id, message, check or search, or ask for all of them (--all).');
  }

  const config = await installation.config();
  const db = await installation.database();
  const values = rejectedValues(selection, secretive(config));

  return db.transaction(async (transaction) => {
    let discarded = 0;

    for (let after: string | undefined = '0'; after !== undefined; ) {
      const { rows }: { rows: (RejectionPlace & { type: string })[] } = await transaction.query(
        `select type, ${REJECTION_PLACE} from ${db.schema}.rejections r
         where ${isSelected(db.schema)} and id > $7 order by id limit ${DISCARD_PAGE_ROWS}`,
        [...values, after],
      );

      for (const name of new Set(rows.map(({ type }) => type))) {
        const type = config.types.find((candidate) => candidate.name === name) ?? name;
        const places = rows.filter((row) => row.type === name);
        discarded += await dropRejections(transaction, db.schema, type, places);
      }
      after = rows[DISCARD_PAGE_ROWS - 1]?.id;
    }

    const { type, search, ...others } = selection;
    const detail = { ...others, all, rejectedRows: true, searched: search === undefined ? undefined : true };
    if (discarded > 0) await audit(installation, transaction, { action: 'discard', type, affected: discarded, detail });
    return { discarded };
  });
}
