import type { MessageType } from '../../definition/message-type.js';
import { frees, isWritten, mayAlter, type TableUse, writesOf } from './table-use.js';

/** Every way in which one row's work could reach another's without a key showing it. */
export function rowByRowReasons(type: MessageType, uses: readonly TableUse[]): string[] {
  const reasons = type.allSteps
    .filter((step) => step.kind === 'sql' && !step.independent)
    .map(({ name }) => `step "${name}" is SQL, which may touch anything`);

  if (type.maxLoops !== undefined) reasons.push('the type has loops');
  for (const use of uses.filter((candidate) => isWritten(candidate))) reasons.push(...reasonsOfWrites(use, uses));
  return reasons;
}

function* reasonsOfWrites(use: TableUse, uses: readonly TableUse[]): Iterable<string> {
  const { table, steps } = use;

  for (const step of steps.filter(({ independent }) => !independent)) {
    const code = table.userCode.find(({ on }) => on.some((kind) => writesOf(step).includes(kind)));
    if (code) yield `step "${step.name}" runs ${code.what} of ${table.name}`;
  }

  if (!table.stored) yield `${table.name} is a view or a foreign table`;

  const twin = uses.find((other) => other !== use && other.table.bases.some((oid) => table.bases.includes(oid)));
  if (twin) yield `${twin.table.name} shows rows of ${table.name}`;

  if (table.indexes.some((index) => index.refuses && !index.plain && frees(use, index.reads))) {
    yield `a row may give up a value of ${table.name} that an expression index or an exclusion keeps unique`;
  }

  for (const key of table.foreignKeys.filter(({ parent }) => parent === table.oid)) {
    if (key.child === table.oid) yield `${table.name} refers to itself`;

    const cascades =
      (key.cascadesDelete && isWritten(use, 'delete')) ||
      (key.cascadesUpdate && steps.some((step) => mayAlter(table, step, key.parentColumns)));
    const seen =
      key.spreads || uses.some((other) => other.table.oid === key.child || other.table.bases.includes(key.child));
    if (cascades && seen) yield `a change to ${table.name} cascades through ${key.name}`;
  }
}
