import type { Explanation, ReasonText, StepExplanation } from './explain-plan.js';

const LOCK_MODES = {
  read: 'read with no key that the message gives: side by side with other readers',
  append: 'only inserted into: side by side with others that do the same',
  write: 'written with no key that the message gives: one batch at a time',
} as const;

export function explanationText(explanation: Explanation): string[] {
  const { type, webhook, decoder, schema, settings, locks, steps } = explanation;
  const between = locks.map(({ table, mode, keys }) => {
    const byKey = `${mode === 'read' ? 'read' : 'written'} by ${keys?.join(' and ')}: side by side with batches for other keys`;
    return `  ${table}: ${keys ? byKey : LOCK_MODES[mode]}`;
  });

  return [
    `Type ${type}`,
    ...(webhook ? [`Takes POST /hooks/${encodeURIComponent(type)}, verified as ${webhook}.`] : []),
    ...(decoder ? [`Bodies go through the decoder ${decoder}.`] : []),
    ...(schema ? [`Each schema has a plan and transactions of its own. This is that of ${schema}.`] : []),
    ...(settings.length > 0 ? [`Only messages that agree in ${settings.join(' and ')} share a transaction.`] : []),
    ...batchLines(explanation),
    ...steps.flatMap((step) => ['', ...stepLines(step)]),
    ...(between.length > 0 ? ['', 'Locks', ...between] : []),
  ];
}

function batchLines({ single, clock, commitsEarly }: Explanation): string[] {
  if (single.length > 0) {
    return [
      'Single: each message has a transaction of its own, because',
      ...single.flatMap(reasonLines),
      "If a step's SQL or triggers touch nothing that another row's steps touch, give it `independent: true`.",
    ];
  }
  if (commitsEarly === 'always') {
    return [
      'Single: each message has its own transactions, because a call, a retry or a loop follows a commit in mid-flow.',
    ];
  }

  const batched = 'Batched: messages share one commit, and go through the steps together.';
  if (clock.length === 0) return [batched];
  return [
    batched,
    'Two messages for one row go in different transactions, so that the time rises, because',
    ...clock.flatMap(reasonLines),
  ];
}

function reasonLines({ step, path, what }: ReasonText): string[] {
  const subject = step === undefined ? 'the type' : `step "${step}"`;
  return [`  - ${subject} ${what}`, ...path.map((part, depth) => `      ${depth === 0 ? 'through' : 'in'} ${part}`)];
}

function stepLines({
  name,
  kind,
  table,
  shared,
  inOrderBy,
  statements,
  holdsLocks,
  unindexed,
}: StepExplanation): string[] {
  const how =
    shared === undefined
      ? 'no statement of its own'
      : shared
        ? kind === 'sql'
          ? 'sent for the whole batch at once'
          : 'shared by the batch'
        : 'a statement for each row';
  const lines = [`${name} (${table ? `${kind} ${table}` : kind}): ${how}`];

  if (holdsLocks)
    lines.push('  It may send what a write has generated, so its transaction stays open until the reply.');
  else if (holdsLocks === false) lines.push('  It is waited for outside any transaction.');

  if (inOrderBy?.length === 0)
    lines.push('  Its match gives no key that tells rows apart, so they take it one by one.');
  else if (inOrderBy) lines.push(`  Rows with the same ${inOrderBy.join(' and ')} take it in the order they arrived.`);
  if (unindexed)
    lines.push(`  NO INDEX serves the lookup of ${table} by ${unindexed.join(', ')}: each row scans the table.`);

  return [...lines, ...statements.flatMap((text) => text.split('\n').map((line) => `    ${line}`))];
}
