import type { ConstraintBroken } from '../../engine/step-state.js';
import type { TablePlan } from '../../plan/plan.js';
import { statement } from '../../postgres/connection.js';
import { classify } from '../../postgres/error-class.js';
import { arrayLiteral } from '../../postgres/quote.js';
import { tryStatements } from '../../postgres/try-statements.js';
import { filterText } from '../../target/statements.js';
import { columnOf } from '../../target/table.js';
import { readViolationTest } from '../../target/violation-test.js';
import type { Texts } from '../encode.js';
import type { ViolationQuery } from '../history.js';
import type { Session } from '../session.js';

type Constraint = ConstraintBroken['check'];

/** Undefined for a constraint that cannot be asked about. */
export async function violationQueryFor(
  session: Session,
  step: TablePlan,
  constraint: Constraint,
): Promise<ViolationQuery | undefined> {
  const known = session.history.violationQueries;
  const name = `${step.step.slot} ${constraint.name}`;

  if (!known.has(name)) known.set(name, await makeQuery(session, step, constraint));
  return known.get(name);
}

async function makeQuery(
  session: Session,
  { table, codecs }: TablePlan,
  constraint: Constraint,
): Promise<ViolationQuery | undefined> {
  const test = await session.checked(readViolationTest(session.connection, table, constraint));
  // A trigger or a partition may have passed on the error of another table's column.
  if (!test?.columns.every((name) => codecs.has(name))) return undefined;

  const columns = test.columns.map((name) => columnOf(table, name));
  return {
    columns: test.columns,
    statement: statement(filterText(columns, test.condition), session.plan.fingerprint.value),
  };
}

/**
 * Gives the rows that would break it, or undefined if Postgres cannot say. Nothing else may be sent meanwhile.
 * @param textsOf the value of each row for one of the query's columns
 */
export async function ask<Row>(
  session: Session,
  query: ViolationQuery,
  rows: readonly Row[],
  textsOf: (column: string) => Texts,
): Promise<Row[] | undefined> {
  const { connection } = session;
  const arrays = query.columns.map((column) => arrayLiteral(textsOf(column)));
  const send = () => connection.execute(query.statement, arrays);

  // Not the session's savepoint, which would take the locks before any script has run.
  const answer = await session.checked(tryStatements(connection, send, cannotBeAsked));
  return answer?.rows.map(([number]) => rows[Number(number) - 1] as Row);
}

/** A value that Postgres cannot read, or a table that this role may refer to and not see. */
export function cannotBeAsked(error: unknown): boolean {
  return classify(error) === 'data' || classify(error) === 'mismatch';
}
