import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test('the demo takes the example through every exit status, to the right totals', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ['--import', 'tsx', 'scripts/demo.ts']);

  expect(stdout).toMatch(/A-1001 +orders@corner-cafe\.example +83\.40 +83\.40/);
  expect(stdout).toMatch(/A-1002 +kitchen@studio\.example +114\.40 +114\.40/);
  expect(stdout).toMatch(/A-1003 +addLine .*quantity_is_positive/);
  expect(stdout).toMatch(/payment\.received +false .*no exchange rate for GBP/);
});
