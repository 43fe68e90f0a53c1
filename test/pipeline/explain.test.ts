import { expect, test } from 'vitest';
import { explainPlan } from '../../src/plan/explain/explain-plan.js';
import { explanationText } from '../../src/plan/explain/explanation-text.js';
import { loadPlan } from '../../src/plan/load-plan.js';
import { useTarget } from '../support/target.js';
import { trigger } from './support.js';

const target = useTarget();

test.each([
  ['harmless', 'new.k = lower(new.k)', /^Batched: .*\n\n/m],
  ['timed', 'new.at = now()', /^Batched: .*\nTwo messages for one row go in different transactions/m],
  [
    'counted',
    'new.k = (select count(*) from counted)',
    /^Single: .*\n.*reads counted.*\n +through the trigger counted.*\n +in the function counted.*\n +in .*count\(\*\)/m,
  ],
  ['marked', "perform set_config('shop.branch', new.k, true)", /^Single: .*set_config/ms],
])('explain says how a type runs on the table %s, and why', async (table, body, expected) => {
  await target.database.sql(
    `create table ${table} (k text, at timestamptz); ${trigger(table, 'before insert', table, body)}`,
  );
  const plan = await loadPlan(target.db, target.type([{ name: 'add', insert: table, set: { k: 'k' } }]));
  expect(explanationText(await explainPlan(target.db, plan)).join('\n')).toMatch(expected);
});
