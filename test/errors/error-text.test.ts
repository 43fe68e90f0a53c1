import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { errorText } from '../../src/errors/error-text.js';
import { BrokerError } from '../../src/transports/transport.js';
import { discreetErrorText } from '../../src/worker/context.js';

function thrownBy(work: () => unknown): unknown {
  try {
    return work();
  } catch (error) {
    return error;
  }
}

test('an error names a package, and no file inside it', () => {
  const insidePg = createRequire(createRequire(import.meta.url).resolve('pg'));

  expect(errorText(thrownBy(() => insidePg('./no-such-file')))).toMatch(/^Cannot find module.*\n- pg$/s);
  expect(discreetErrorText(thrownBy(() => parse('a: secret: b')))).toMatch(/^Unexpected YAMLParseError .* \(yaml\)$/);
});

test("a broker's failure is logged with its reason", () => {
  expect(discreetErrorText(new BrokerError('Cannot report: no link'))).toBe('Cannot report: no link');
});
