import { parseType } from '../../src/definition/parse-type.js';
import { RowFlow } from '../../src/engine/flow.js';
import { RowJournal } from '../../src/engine/journal.js';
import { PendingWork } from '../../src/engine/pending-work.js';
import { NOTHING } from '../../src/engine/requests.js';
import { RowRun } from '../../src/engine/row-run.js';
import { typeRow } from '../../src/source/type-row.js';

const message = {
  id: 'm',
  type: 't',
  name: null,
  routingKey: null,
  timestamp: null,
  attempt: 1,
  headers: {},
  body: null,
};

export function typeWith(steps, rest = {}, extensions = {}) {
  const source = { fields: { k: 'text', v: 'integer', items: { list: 'text' } } };
  return parseType(JSON.stringify({ type: 't', source, steps, ...rest }), { extensions });
}

/**
 * Runs one row with no database. `answers` gives, by step name, the rows of each operation or an error to throw; a
 * function is asked each time. `did` lists the operations, and the commits and rollbacks that had writes.
 */
export async function runRow(type, { data = { k: 'a', v: 1 } as any, answers = {}, journal = undefined as any } = {}) {
  const facts = type.allSteps.map(({ kind, table }) => {
    const reads = table ? [table.name] : [];
    return { columns: ['k', 'v', 'note'], changesDirectly: false, reads, writes: kind === 'seek' ? [] : reads };
  });
  const recorded = journal && new RowJournal(journal);
  const row = new RowRun({ type, facts }, { source: typeRow(type.source, data, 1), message, recorded });
  const work = new PendingWork();
  const flow = new RowFlow(row, work, true).run();
  const did: string[] = [];
  const written: Record<string, unknown>[] = [];

  for (let next = flow.next(NOTHING); !next.done; ) {
    const request: any = next.value;
    if (request.kind === 'wait') await request.until;
    if (request.kind === 'commit') work.markCommitted();
    if (request.writes || request.kind === 'undoStep') did.push(request.kind);
    if (!request.step || request.kind === 'wait') {
      next = flow.next(NOTHING);
      continue;
    }

    did.push(`${request.kind} ${request.step.name}`);
    const assignments =
      request.changes?.map(({ assignment }) => assignment) ?? (request.assignment ? [request.assignment] : []);
    for (const { columns, values } of assignments)
      written.push(Object.fromEntries(columns.map((name, at) => [name, values[at]])));

    const given = request.kind === 'changeFound' ? request.changes.map(() => ({})) : answers[request.step.name];
    const rows = (typeof given === 'function' ? given(request) : given) ?? [{}];
    if (rows instanceof Error) next = flow.throw(rows);
    else next = flow.next({ rows, count: rows.length, handles: rows.map(() => []), wrote: request.kind !== 'find' });
  }

  const path = row.trail.map(({ step, state }) => `${step.name}:${state.outcome}`);
  return { row, did, written, path, errors: row.errors.map((error) => error.message), end: row.jobEnd?.status };
}
