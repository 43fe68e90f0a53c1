import { deposits } from './accounts.js';
import { foundRows } from './found-rows.js';
import { hotCounters } from './hot-counters.js';
import * as meters from './meters.js';
import { orderFlow } from './order-flow.js';
import { orderLines } from './order-lines.js';
import * as variants from './order-variants.js';
import * as otherDatabases from './other-databases.js';
import { wideUpsert } from './wide-upsert.js';
import type { Workload } from './workload.js';

/** A hand-written worker, which is a process of its own, finds its handler here by name. */
export const WORKLOADS: readonly Workload[] = [
  orderFlow,
  wideUpsert,
  orderLines,
  hotCounters,
  foundRows,
  deposits,
  ...Object.values(meters),
  ...Object.values(variants),
  ...Object.values(otherDatabases),
];
