import { ConstraintBroken } from '../engine/step-state.js';
import { ask, questionAbout } from './breach-question.js';
import type { Element } from './encode.js';
import { blamesRow } from './failure.js';
import type { Runner } from './runner.js';
import { RowsDropped } from './send.js';
import type { Session } from './session.js';

export const PROBE_SAVEPOINT = 'probe';
const PARTS = 6;

/**
 * Narrows a shared statement that failed down to the rows that may have caused it. Each try is undone. This is only a
 * hint: a failure counts once it repeats with the row in its proper place.
 */
export async function findCulprits(session: Session, runners: readonly Runner[], failure: unknown): Promise<Runner[]> {
  const named = failure instanceof ConstraintBroken ? await breaking(session, runners, failure) : undefined;
  return named?.length ? named : search(session, runners);
}

/** Where the constraint's columns are all among those that the rows set, one question finds every row that breaks it. */
async function breaking(
  session: Session,
  runners: readonly Runner[],
  { check }: ConstraintBroken,
): Promise<Runner[] | undefined> {
  const step = session.plan.steps[runners[0]?.request?.step.slot as number];
  const question = step?.kind === 'table' ? await questionAbout(session, step, check) : undefined;
  if (!question) return undefined;

  // A change by its match may reach no row, and any change may find its unique value in its own row.
  const kinds = check.kind === 'unique' ? ['insert'] : ['insert', 'changeFound'];
  const isTold = ({ shape }: Element): boolean =>
    kinds.includes(shape.kind) && question.columns.every((column) => shape.columns.includes(column));
  const writes = runners.flatMap((runner) => runner.elements.filter(isTold).map((element) => ({ runner, element })));
  if (writes.length === 0) return undefined;

  const refused = await ask(session, question, writes, (column) =>
    writes.map(({ element }) => textFor(element, column)),
  );
  return refused?.map(({ runner }) => runner);
}

function textFor({ shape, texts }: Element, column: string): string | null {
  return texts[shape.width - shape.columns.length + shape.columns.indexOf(column)] ?? null;
}

async function search(session: Session, runners: readonly Runner[]): Promise<Runner[]> {
  if (runners.length === 1) return [...runners];

  const size = Math.ceil(runners.length / PARTS);
  const parts = Array.from({ length: Math.ceil(runners.length / size) }, (_, index) =>
    runners.slice(index * size, (index + 1) * size),
  );

  const found = await Promise.all(
    parts.map(async (part) => ((await fails(session, part)) ? search(session, part) : [])),
  );
  // Where no part fails, two rows clash with each other. Taking out the middle one halves the group.
  return found.some((culprits) => culprits.length > 0) ? found.flat() : [runners[runners.length >> 1] as Runner];
}

async function fails(session: Session, runners: readonly Runner[]): Promise<boolean> {
  const tried = session.send(runners.map(({ elements }) => elements));
  session.restore(PROBE_SAVEPOINT);

  try {
    await tried;
    return false;
  } catch (error) {
    if (error instanceof RowsDropped || blamesRow(session, error)) return true;
    throw error;
  }
}
