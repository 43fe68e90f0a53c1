import type { Explanation, StepExplanation } from './explain-plan.js';

const TURNS = {
  read: 'only read: shared with other readers',
  beside: 'written side by side with other batches',
  alone: 'looked up and written: one batch at a time',
} as const;

export function explanationText(explanation: Explanation): string[] {
  const { type, turns, steps } = explanation;
  const between = turns.map(({ table, mode }) => `  ${table}: ${TURNS[mode]}`);

  return [
    `Type ${type}`,
    ...batchLines(explanation),
    ...steps.flatMap((step) => ['', ...stepLines(step)]),
    ...(between.length > 0 ? ['', 'Between workers', ...between] : []),
  ];
}

function batchLines({ rowByRow, commitsEarly }: Explanation): string[] {
  if (commitsEarly === 'always') {
    return ['Each message has its own transactions, because a script, a retry or a loop follows a commit in mid-flow.'];
  }
  if (rowByRow.length === 0) return ['A batch shares one commit, and its rows go through the steps together.'];

  return [
    'A batch shares one commit, but its rows run one after another, because:',
    ...rowByRow.map((reason) => `  - ${reason}`),
    "If a step's SQL or triggers touch nothing that another row's steps touch, give it `independent: true`.",
  ];
}

function stepLines({ name, kind, table, shared, inOrderBy, statements, unindexed }: StepExplanation): string[] {
  const how =
    shared === undefined ? 'no statement of its own' : shared ? 'shared by the batch' : 'a statement for each row';
  const lines = [`${name} (${table ? `${kind} ${table}` : kind}): ${how}`];

  if (inOrderBy?.length === 0)
    lines.push('  Its match gives no key that tells rows apart, so they take it one by one.');
  else if (inOrderBy) lines.push(`  Rows with the same ${inOrderBy.join(' and ')} take it in the order they arrived.`);
  if (unindexed)
    lines.push(`  NO INDEX serves the lookup of ${table} by ${unindexed.join(', ')}: each row scans the table.`);

  return [...lines, ...statements.flatMap((text) => text.split('\n').map((line) => `    ${line}`))];
}
