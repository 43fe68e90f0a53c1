import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../definition/support.js';
import { useWorkbench } from './support.js';

const bench = useWorkbench();

test('a run that is resumed with another file loads none of it, and says what to do', async () => {
  const file = join(await folderWith({ 'rows.csv': 'n,what\n1,a\nx,b\n' }), 'rows.csv');
  const steps = [{ name: 'add', insert: 'trail', set: { what: 'what' } }];
  const files = { 'types/t.yaml': { type: 't', source: { fields: { n: 'integer', what: 'text' } }, steps } };
  const { run, resume } = await bench.define({ tasks: [{ name: 'load', run: 't', file }] }, { files });

  const { id } = await run();
  await writeFile(file, 'n,what\n1,a\n2,b\n');

  expect((await resume(id)).reason).toContain('start a new run');
  expect(await bench.trail()).toEqual(['a']);
});
