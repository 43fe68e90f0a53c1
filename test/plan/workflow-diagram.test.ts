import { expect, test } from 'vitest';
import { REPOSITORY } from '../support/folder.js';
import { runCli } from '../support/rowgate.js';

test('explain --mermaid draws a workflow, with what each link waits for', async () => {
  const { stdout } = await runCli(['explain', 'nightly', '--mermaid'], { cwd: REPOSITORY });

  expect(stdout.split('\n').slice(0, 8)).toEqual([
    'flowchart TD',
    '  start(["nightly"])',
    '  t0["loadStaff: run employee.import"]',
    '  start --> t0',
    '  t1["auditStaff: check employees"]',
    '  t0 -.->|"completion, if #36;loadStaff.SuccessRows #62; 0"| t1',
    '  t2["noteTrouble: sql, after any link"]',
    '  t0 -.->|"failure"| t2',
  ]);
});
