import { expect, it } from 'vitest';
import { WORKLOADS } from '../../bench/workloads/all.js';
import { parseType } from '../../src/definition/parse-type.js';

it.each(WORKLOADS)('the workload $name has a valid message type', ({ definition }) => {
  expect(() => parseType(`type: bench\n${definition}`)).not.toThrow();
});
