import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { checkConstantFormulas } from '../../src/authoring/constant-formulas.js';
import { Problems } from '../../src/definition/document/place.js';
import { ConfigFolder } from '../../src/definition/folder/config-folder.js';
import { buildConfig } from '../../src/definition/load.js';
import { temporaryFolder } from '../support/folder.js';
import { runCli } from '../support/rowgate.js';

const folderWith = (formula: string) =>
  temporaryFolder(onTestFinished, {
    'config/types/t.yaml': `type: t\nsource: { fields: { n: integer } }\nsteps:\n  - name: s\n    insert: t\n    set:\n      a: ${formula}\n`,
  });

test.each([
  ['n + 1 / 0', 'error'],
  ['IF(TRUE, n + 1 / 0)', 'error'],
  ['IF(1 / 0, n, KEEP())', 'error'],
  ['IF(n > 0, 1 / 0)', 'warning'],
  ['COALESCE(n, 1 / 0)', 'warning'],
  ['IFERROR(n, 1 / 0)', 'warning'],
  ['IF(1 > 2, 1 / 0, n)', 'nothing'],
  ['AND(FALSE, 1 / 0)', 'nothing'],
  ['IFERROR(n + 1 / 0, n)', 'nothing'],
  ['ISERROR(n + 1 / 0)', 'nothing'],
  ['1 / (DAY(TODAY()) * 0)', 'nothing'],
])('%s loads, and then earns: %s', async (formula, earns) => {
  const problems = new Problems();
  await buildConfig(await ConfigFolder.open(join(folderWith(formula), 'config'), problems), {});
  expect(problems.errors).toEqual([]);

  checkConstantFormulas(problems);
  expect([problems.errors.length, problems.warnings.length]).toEqual([
    Number(earns === 'error'),
    Number(earns === 'warning'),
  ]);
});

test('validate fails at a date that does not fit its format', async () => {
  const cwd = folderWith("n & TO_DATE('8/30/2007', 'DD/MM/YYYY')");
  expect(await runCli(['validate'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/t\.yaml:7:14 +This always fails: .*8\/30\/2007/),
  });
});
