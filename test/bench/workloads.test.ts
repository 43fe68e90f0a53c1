import { expect, it } from 'vitest';
import { WORKLOADS } from '../../bench/workloads/all.js';
import { parseType } from '../../src/definition/parse-type.js';

const crm = { kind: 'postgres', name: 'crm' };
const settings = { connections: new Map([['crm', crm]]) };

it.each(WORKLOADS)('the workload $name has a valid message type', ({ definition }) => {
  expect(() => parseType(`type: bench\n${definition}`, { settings })).not.toThrow();
});
