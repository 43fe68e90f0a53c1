import { expect, test } from 'vitest';
import { explainPlan } from '../../src/plan/explain/explain-plan.js';
import { explanationText } from '../../src/plan/explain/explanation-text.js';
import { mermaidOf } from '../../src/plan/explain/mermaid.js';
import { loadPlan } from '../../src/plan/load-plan.js';
import { describeWith } from '../support/servers.js';
import { useTarget } from '../support/target.js';

describeWith(['postgres'], 'explain', () => {
  const target = useTarget();
  const explain = async (steps) => explainPlan(target.db, await loadPlan(target.db, target.type(steps)));

  test('it names the lookups that no index serves', async () => {
    await target.database.sql(
      'create table people (id int primary key, email text, name text); create index on people (lower(email))',
    );
    const matches = [{ id: 'v' }, { email: { ignoreCase: 'k' } }, { email: 'k' }, { name: 'k' }];
    const { steps } = await explain(matches.map((match, index) => ({ name: `s${index}`, seek: 'people', match })));

    expect(steps.map(({ unindexed }) => unindexed)).toEqual([undefined, undefined, ['email'], ['name']]);
    expect(steps[0]).toMatchObject({ shared: true, statements: [expect.stringContaining('unnest')] });
  });

  test('it says why each message has its own transaction, until the type vouches for the cause', async () => {
    await target.database.sql(`
      create table stamped (k text);
      create function stamp() returns trigger language plpgsql as 'begin execute ''select''; return new; end';
      create trigger stamp before insert on stamped for each row execute function stamp()`);
    const add = { name: 'add', insert: 'stamped', set: { k: 'k' } };

    expect(explanationText(await explain([add])).join('\n')).toMatch(
      /step "add" .*\n +through the trigger stamp.*\n +in the function stamp/,
    );
    expect(await explain([{ ...add, independent: true }])).toMatchObject({ single: [], steps: [{ shared: true }] });
  });

  test('the diagram has an edge for each way out of a step, and keeps names as text', () => {
    const find = { name: 'find', seek: '<b>', match: { k: 'k' }, on: { zero: { endJob: 'retry' } } };
    expect(mermaidOf(target.type([find])).slice(2, 6)).toEqual([
      '  s0["find: seek #60;b#62;"]',
      '  s0 -->|zero| job_retry',
      '  s0 -->|one| done',
      '  s0 -->|many, failure| rejected',
    ]);
  });
});
