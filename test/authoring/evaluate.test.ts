import { join } from 'node:path';
import { expect, test } from 'vitest';
import { evaluateInWorkflow, evaluateOn, evaluateWith } from '../../src/authoring/evaluate.js';
import { loadConfig } from '../../src/definition/load.js';
import { parseType } from '../../src/definition/parse-type.js';
import type { Workflow } from '../../src/definition/workflow/workflow.js';
import { incomingOf } from '../../src/origins/messages/incoming.js';
import { REPOSITORY } from '../support/folder.js';

const UTC = { timezone: 'UTC' };
const TYPE = parseType(`
type: t
source: { fields: { n: integer } }
variables: { twice: n * 2 }
steps: [{ name: s, sql: select }]`);

const on = (formula: string, body: string) => evaluateOn(formula, TYPE, incomingOf(Buffer.from(body), {}), UTC);

test("a formula is evaluated for each row, with the type's fields and variables", () => {
  expect(on('$$twice + $row.number', '[{"n":"10"},{"n":20}]')).toEqual([21, 42]);
  expect(() => on('n', '[{"n":1},{"n":"x"}]')).toThrow(/Row 2: .*not an integer/);
});

test('a mistake in a formula is pointed at', () => {
  expect(() => evaluateWith('1 + prise', { price: 1 }, UTC)).toThrow(/^1 \+ prise\n {4}\^ .*Did you mean "price"/);
});

test("a workflow's formula reads its variables, tasks and words", async () => {
  const { workflows } = await loadConfig(join(REPOSITORY, 'config'), {});
  const inRun = (formula: string, given = {}) => evaluateInWorkflow(formula, workflows[0] as Workflow, given, UTC);

  expect(inRun('$$since & $loadStaff.Status & (WORKFLOWSTARTTIME <= NOW())')).toBe('2000-01-01NOTSTARTEDtrue');
  expect(inRun('$$since & ($loadStaff.Status = FAILED)', { since: 'x', $loadStaff: { Status: 'FAILED' } })).toBe(
    'xtrue',
  );
  expect(() => inRun('1', { $loadStaff: { status: 'FAILED' } })).toThrow('Did you mean "Status"');
  expect(() => inRun('1', { sinse: 'x' })).toThrow('Did you mean "since"');
  expect(evaluateWith('SUCCEEDED & failed', { failed: 1 }, UTC)).toBe('SUCCEEDED1');
});
