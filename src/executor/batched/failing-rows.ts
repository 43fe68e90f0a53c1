import { ConstraintBroken } from '../../engine/step-state.js';
import type { Element } from '../encode.js';
import type { GroupRow } from '../group-row.js';
import { RowsDropped } from '../send.js';
import type { Session } from '../session.js';
import { isFailure } from '../step-failure.js';
import { ask, violationQueryFor } from './violation-query.js';

export const PROBE_SAVEPOINT = 'probe';
const PARTS = 6;

/**
 * Narrows a shared statement that failed down to the rows that may have caused it. Each try is undone. This is only a
 * hint: a failure counts once it repeats with the row in its proper place.
 */
export async function findFailingRows(
  session: Session,
  members: readonly GroupRow[],
  failure: unknown,
): Promise<GroupRow[]> {
  const named = failure instanceof ConstraintBroken ? await breaking(session, members, failure) : undefined;
  return named?.length ? named : search(session, members);
}

/** Where the constraint's columns are all among those that the rows set, one query finds every row that breaks it. */
async function breaking(
  session: Session,
  members: readonly GroupRow[],
  { check }: ConstraintBroken,
): Promise<GroupRow[] | undefined> {
  const step = session.plan.steps[members[0]?.request?.step.slot as number];
  const query = step?.kind === 'table' ? await violationQueryFor(session, step, check) : undefined;
  if (!query) return undefined;

  // A change by its match may reach no row, and any change may find its unique value in its own row.
  const kinds = check.kind === 'unique' ? ['insert'] : ['insert', 'changeFound'];
  const isTold = ({ shape }: Element): boolean =>
    kinds.includes(shape.kind) && query.columns.every((column) => shape.columns.includes(column));
  const writes = members.flatMap((member) => member.elements.filter(isTold).map((element) => ({ member, element })));
  if (writes.length === 0) return undefined;

  const refused = await ask(session, query, writes, (column) => writes.map(({ element }) => textFor(element, column)));
  return refused?.map(({ member }) => member);
}

function textFor({ shape, texts }: Element, column: string): string | null {
  return texts[shape.width - shape.columns.length + shape.columns.indexOf(column)] ?? null;
}

async function search(session: Session, members: readonly GroupRow[]): Promise<GroupRow[]> {
  if (members.length === 1) return [...members];

  const size = Math.ceil(members.length / PARTS);
  const parts = Array.from({ length: Math.ceil(members.length / size) }, (_, index) =>
    members.slice(index * size, (index + 1) * size),
  );

  const searches = parts.map(async (part) => ((await fails(session, part)) ? search(session, part) : []));
  // An error ends the transaction. A search that went on after that would have its tries commit by themselves.
  await Promise.allSettled(searches);
  const found = await Promise.all(searches);
  // Where no part fails, two rows clash with each other. Taking out the middle one halves the group.
  return found.some((failing) => failing.length > 0) ? found.flat() : [members[members.length >> 1] as GroupRow];
}

async function fails(session: Session, members: readonly GroupRow[]): Promise<boolean> {
  const tried = session.send(members.map(({ elements }) => elements));
  session.restore(PROBE_SAVEPOINT);

  try {
    await tried;
    return false;
  } catch (error) {
    if (error instanceof RowsDropped || isFailure(session, members[0]?.request?.step, error)) return true;
    throw error;
  }
}
