import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { warningsOf } from '../../src/authoring/warnings.js';
import { loadConfig } from '../../src/definition/load.js';
import { traceMessage } from '../../src/origins/trace/trace-message.js';
import { loadPlan } from '../../src/plan/load-plan.js';
import { Subject, useJobs } from '../origins/messages/jobs-site.js';
import { temporaryFolder } from '../support/folder.js';
import { describeWith } from '../support/servers.js';

const SHARED = {
  person: `
params: [email]
steps:
  - { name: find, seek: people, match: { email: $$email } }
  - { name: add, when: "IF(ROWCOUNT($find) = 1, GOTOSTEP('last'), TRUE)", insert: people, set: { email: $$email } }
  - { name: last, when: false, seek: people, match: { email: $$email } }
result: { id: "COALESCE($find.id, $add.id)" }`,
  pair: `
params: [from, to]
steps:
  - { name: a, use: person, params: { email: $$from } }
  - { name: b, use: person, params: { email: $$to } }
result: { text: $a.id & '>' & $b.id }`,
  twice: `
params: [ref]
steps:
  - { name: first, insert: notes, set: { what: $$ref }, on: { one: { transaction: commit } } }
  - { name: second, when: "IF($message.attempt = 1, ENDJOB('retry'), TRUE)", insert: notes, set: { what: $$ref } }`,
};

async function typeOf(name: string, steps: string, shared: Record<string, string> = SHARED) {
  const files = Object.entries(shared).map(([file, text]) => [`steps/${file}.yaml`, text]);
  const fields = '{ what: text, to: text, items: { list: text } }';
  const type = `{ type: ${name}, source: { fields: ${fields} }, steps: [${steps}] }`;
  const dir = temporaryFolder(onTestFinished, { ...Object.fromEntries(files), 'types/t.yaml': type });
  return (await loadConfig(join(dir), {})).types[0];
}

describeWith(['postgres'], 'shared steps', () => {
  const site = useJobs();

  test('run in place, nest, are named in full, and lock only their keys', async () => {
    await site.database.sql(`create table people (id serial, email text unique check (email <> 'bad'));
      create table links (n serial, what text)`);
    const type = await typeOf(
      'links',
      '{ name: both, use: pair, params: { from: what, to: to } }, { name: save, insert: links, set: { what: $both.text } }',
    );
    const subject = new Subject(type, site.db, site.database);
    await subject.run(subject.job({ what: 'x', to: 'y' }));

    const jobs = [subject.job({ what: 'y', to: 'z' }), subject.job({ what: 'z', to: 'x' })];
    expect(await subject.run(...jobs)).toEqual(['succeeded', 'succeeded']);
    expect(await subject.trail()).toEqual(['1>2', '2>3', '3>1']);
    await subject.run(subject.job({ what: 'w', to: 'bad' }));
    expect(await subject.own('errors', 'step')).toEqual(['both.b.add']);

    const { rows } = await traceMessage(site.db, type, Buffer.from('{"what":"x","to":"y"}'));
    expect(rows[0]?.steps.slice(0, 4)).toMatchObject([
      { step: 'both', operation: 'use pair', values: { params: { to: '"y"' }, result: { text: '"1>2"' } } },
      { step: 'both.a' },
      { step: 'both.a.find', values: { match: { email: '"x"' } } },
      { step: 'both.a.add', action: 'goto both.a.last' },
    ]);
    expect((await loadPlan(site.db, type)).locks[0]?.keys?.columns).toEqual(['email']);
    expect(warningsOf(type)).toEqual([]);
  });

  test('repeat no committed write in a retry, and keep the UUID that it was given', async () => {
    await site.database.sql('create table notes (n serial, what text)');
    const use = '{ name: note, use: twice, params: { ref: item & UUID() } }';
    const type = await typeOf('notes', `{ name: each, forEach: items, steps: [${use}] }`);
    const subject = new Subject(type, site.db, site.database);
    const job = () => subject.job({ what: 'a', items: ['p', 'q'] });

    expect(await subject.run(job())).toEqual(['retry']);
    await subject.skipAhead();
    expect(await subject.run(job())).toEqual(['succeeded']);

    const [p, , q] = await subject.trail();
    expect(await subject.trail()).toEqual([p, p, q, q]);
    expect(q).toMatch(/^q/);
  });
});

const using = (...names: string[]) => `steps: [${names.map((name, at) => `{ name: s${at}, use: ${name} }`)}]`;
const doubling = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`d${n}`, using(`d${n + 1}`, `d${n + 1}`)]));

test.each([
  ['{ name: s, use: a }', { a: using('b'), b: using('a') }, /b\.yaml:1.*a uses b uses a/],
  ['{ name: s, use: persn }', SHARED, 'Did you mean "person"?'],
  ['{ name: s, use: pair, params: { from: what } }', SHARED, 'needs a value for to'],
  ['{ name: s, use: person, params: { email: what, age: 1 } }', SHARED, 'Unknown parameter "age"'],
  ['{ name: s, use: person, params: { email: $s.idd } }', SHARED, '$s has no "idd"'],
  ['{ name: s, use: person, params: { email: what } }, { name: s.find, seek: t }', SHARED, 'the name of both'],
  ['{ name: s, seek: t }', { a: 'steps: [{ name: s, seek: t, match: { k: what } }]' }, 'Unknown field "what"'],
  ['{ name: s, use: d0 }', doubling, 'At most 1000 fit'],
])('%s is refused with its cause', async (steps, shared, cause) => {
  await expect(typeOf('t', steps, shared)).rejects.toThrow(cause);
});
