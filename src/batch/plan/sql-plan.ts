import { isChange, type SqlStep, type Step } from '../../definition/step.js';
import type { Write } from '../../postgres/target/uncounted-writes.js';
import { isBlind } from './blind.js';
import type { Catalog } from './make-plan.js';
import type { SqlPlan } from './plan.js';

const WRITING_WORDS = /\b(?:insert|update|delete|merge|into)\b/i;
const HARMLESS_USES = /\bfor\s+(?:no\s+key\s+)?update\b|'\w+'/gi;

/** The statement from its first word, which tells its kind. */
function afterHints({ text }: SqlStep): string {
  return text.replace(/^(?:\/\*\+.*?\*\/\s*)+/s, '');
}

export function calledFunctions({ text }: SqlStep): string[] {
  return [...text.matchAll(/([\p{L}\d_$]+)"?\s*\(/gu)].map(([, name = '']) => name.toLowerCase());
}

const WRITE =
  /^(insert|update|delete|merge)\s+(?:(?:into|from|only)\b\s*)*(?:(?:"[^"]*"|[^\s.(]+)\s*\.\s*)?(?:"([^"]+)"|([^\s(]+))/i;

/** What a step does, if it is one statement that counts the rows which it writes. */
export function writeOf(step: Step): Write | undefined {
  if (isChange(step))
    return { verb: step.kind === 'delete' ? 'delete' : 'update', table: step.table.name.toLowerCase() };

  const [, verb, quoted, plain = ''] = (step.kind === 'sql' && WRITE.exec(afterHints(step))) || [];
  return verb === undefined ? undefined : { verb: verb.toLowerCase(), table: (quoted ?? plain).toLowerCase() };
}

export function countsWrites(step: Step, { uncounted }: Catalog): boolean {
  const write = writeOf(step);
  return write !== undefined && !uncounted.some(({ verb, table }) => verb === write.verb && table === write.table);
}

export function planSql(step: SqlStep, catalog: Catalog, dataTypes: SqlPlan['dataTypes']): SqlPlan {
  const text = afterHints(step);
  const isQuery =
    /^[\s(]*(?:select|with|values|table)\b/i.test(text) &&
    !WRITING_WORDS.test(text.replace(HARMLESS_USES, ' ')) &&
    !calledFunctions(step).some((name) => catalog.writingFunctions.includes(name));

  const readOnly = isQuery && !WRITING_WORDS.test(text);
  const blind = !isQuery && isBlind(step) && countsNothing(text);
  return { kind: 'sql', step, writes: !isQuery, countsWrites: countsWrites(step, catalog), readOnly, dataTypes, blind };
}

/** An update or delete that reaches no row is no write, which only its result tells. */
function countsNothing(text: string): boolean {
  return !/^\s*(?:update|delete|merge)\b/i.test(text);
}
