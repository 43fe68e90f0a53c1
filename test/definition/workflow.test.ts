import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/definition/load.js';
import type { Workflow } from '../../src/definition/workflow/workflow.js';
import { step, task } from '../../src/library/builder.js';
import { decodeBody } from '../../src/source/decode-body.js';
import { folderWith } from './support.js';

const TYPE = 'type: t\nsteps: [{ name: s, sql: select 1 }]';

async function problemsIn(files: Record<string, string>): Promise<string> {
  return loadConfig(await folderWith({ 'types/t.yaml': TYPE, ...files }), {}).then(
    () => '',
    (error: Error) => error.message,
  );
}

test.each([
  ['{ name: b, sql: select 1, after: [aa] }', '5:39  Unknown task "aa". Did you mean "a"?'],
  ['{ name: b, sql: select 1, after: [{ task: a, if: $a.Statos = 1 }] }', 'Did you mean "Status"?'],
  ['{ name: b, sql: select 1, after: [{ task: a, if: $a.Status = SUCCEDED }] }', 'Did you mean "SUCCEEDED"?'],
  ['{ name: b, sql: select 1, after: [b] }', 'wait for each other: b -> b'],
  ['{ name: b, sql: select 1, after: [{ task: start, on: failure }] }', 'never holds'],
  ['{ name: start, sql: select 1 }', 'cannot be named "start"'],
  ['{ name: a, sql: select 1 }', 'is named "a"'],
  ['{ name: b }', 'needs an operation'],
  ['{ name: b, sql: select 1, file: x.csv }', '"file" does not go with "sql"'],
  ['{ name: b, assign: { totl: 1 } }', 'Did you mean "total"?'],
  ['{ name: b, run: tt }', 'Unknown type "tt"'],
  ['{ name: b, run: t, from: z }', 'Unknown step "z"'],
  ['{ name: b, sql: select 1, when: $z.SuccessRows > 0 }', 'Unknown task "$z"'],
  ['{ name: b, check: c }', 'Unknown check "c"'],
  ['{ name: b, workflow: w }', 'without end: w -> w'],
  ['{ name: b, sql: select 1, before: gate }', 'Unknown script "gate"'],
  ['{ name: b, sql: select 1, transaction: { commitOnSuccess: true } }', 'Add join: true'],
])('the task %s is refused', async (written, problem) => {
  const text = `workflow: w\nvariables: { total: 0 }\ntasks:\n  - { name: a, sql: select 1 }\n  - ${written}`;
  expect(await problemsIn({ 'workflows/w.yaml': text })).toContain(problem);
});

test.each([
  ['workflow: t', 'is already defined'],
  ['workflow: w\nqueue: t', 'a queue of its own'],
  ['workflow: w\nschedule: 0 2 31 2 *', 'cron pattern'],
  ['workflow: w\nschedule: nightly', 'cron pattern'],
])('%j is refused', async (head, problem) => {
  expect(await problemsIn({ 'workflows/w.yaml': `${head}\ntasks: [{ name: a, sql: select 1 }]` })).toContain(problem);
});

test('a task named start is not also reported as a cycle', async () => {
  const problems = await problemsIn({ 'workflows/w.yaml': 'workflow: w\ntasks: [{ name: start, sql: select 1 }]' });
  expect(problems.split('\n')).toEqual([expect.stringContaining('cannot be named')]);
});

test('a type that needs a file is refused where none can be given', async () => {
  const problems = await problemsIn({
    'types/t.yaml': `${TYPE}\nsource: { fields: { a: text } }\nschedule: 0 2 * * *`,
    'workflows/w.yaml': 'workflow: w\ntasks: [{ name: a, run: t }]',
  });
  expect(problems).toMatch(/Schedule a workflow.*needs a "file"/s);
});

function built(code: string): Record<string, string> {
  const builder = JSON.stringify(fileURLToPath(new URL('../../src/library/builder.ts', import.meta.url)));
  return { 'definitions.ts': `import { defineType, defineWorkflow, link, step, task } from ${builder};\n${code}` };
}

test('definitions that are built in code load beside those of files, and reach each other', async () => {
  const files = built(`
    export const type = defineType('u', { steps: [step.publish('start', 'w')] });
    const load = task.run('load', 'u');
    const tell = task.publish('tell', 't', { after: [link(load, { on: 'failure' })] });
    export default [defineWorkflow('w', { queue: 'night', tasks: [load, tell] })];`);
  const { types, workflows } = await loadConfig(await folderWith({ 'types/t.yaml': TYPE, ...files }), {});

  expect(types[1]?.steps).toMatchObject([{ destination: { queue: 'night' } }]);
  expect(workflows[0]?.tasks[1]?.after).toMatchObject([{ from: 'load', on: 'failure' }]);
});

test('a built definition is checked as a file is, and its problems name their path', async () => {
  // @ts-expect-error: an insert has no match
  step.insert('s', 'things', { match: {} });
  // @ts-expect-error: only a run has a file
  task.sql('t', 'select 1', { file: 'x' });

  const files = built(`export default defineWorkflow('w', { tasks: [task.sql('a', 'select 1', { after: ['b'] })] });`);
  expect(await problemsIn(files)).toMatch(/definitions\.ts\(w\).*tasks\.0\.after\.0.*Unknown task "b"/);
});

test('a message that cannot start a run is not told to change source settings', async () => {
  const text = 'workflow: w\nvariables: { total: 0 }\ntasks: [{ name: a, sql: select 1 }]';
  const { workflows } = await loadConfig(await folderWith({ 'workflows/w.yaml': text }), {});
  const read = (body: string) => decodeBody((workflows[0] as Workflow).type.source, Buffer.from(body), undefined);

  expect(() => read('')).toThrow('The body is empty. To start a run with no values, send {}');
  expect(read('{"totl": 1}').rows[0]?.error).toBe('None of the top-level fields is a variable of the workflow (total)');
});
