import { availableParallelism, cpus } from 'node:os';
import { givenUrl } from '../test/support/server-names.js';
import { parseOptions } from './options.js';
import { printSummary } from './report.js';
import { Servers } from './servers.js';
import type { Finding, Suite } from './suite.js';
import { authoring } from './suites/authoring.js';
import { calls } from './suites/calls.js';
import { files } from './suites/files.js';
import { growth } from './suites/growth.js';
import { keys } from './suites/keys.js';
import { largeInputs } from './suites/large-inputs.js';
import { latency } from './suites/latency.js';
import { metrics } from './suites/metrics.js';
import { neighbours } from './suites/neighbours.js';
import { operating } from './suites/operating.js';
import { ordered } from './suites/ordered.js';
import { recovery } from './suites/recovery.js';
import { resources } from './suites/resources.js';
import { scaling } from './suites/scaling.js';
import { staticChecks } from './suites/static-checks.js';
import { throughput } from './suites/throughput.js';
import { webhooks } from './suites/webhooks.js';
import { workflows } from './suites/workflows.js';

const SUITES: readonly Suite[] = [
  throughput,
  ordered,
  scaling,
  neighbours,
  calls,
  growth,
  keys,
  latency,
  resources,
  recovery,
  operating,
  metrics,
  files,
  staticChecks,
  largeInputs,
  authoring,
  workflows,
  webhooks,
];

const options = parseOptions(SUITES.flatMap((suite) => [suite, ...suite.measurements].map(({ name }) => name)));
const isChosen = ({ name }: { name: string }) => options.only?.includes(name) ?? true;
const chosen = SUITES.flatMap((suite) => suite.measurements.filter((each) => isChosen(suite) || isChosen(each)));

const servers = new Servers(givenUrl);
const findings: Finding[] = [];
console.log(`${availableParallelism()} cores (${cpus()[0]?.model}), Node ${process.versions.node}`);

for (const measurement of chosen) {
  console.log(`\n${measurement.name}`);
  try {
    findings.push(...(await measurement.measure({ options, servers })));
  } catch (error) {
    console.error(error);
    findings.push({ what: measurement.name, figure: 'failed', target: { text: 'see the error above', met: false } });
  }
}

await servers.remove();
printSummary(findings);
process.exitCode = findings.some(({ target }) => target?.met === false) ? 1 : 0;
