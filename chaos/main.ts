import { randomInt } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { positiveInteger } from '../bench/options.js';
import { BROKERS, type BrokerKind } from '../test/support/producer.js';
import { releasedCli } from '../test/upgrade/released-build.js';
import { KINDS } from './faults.js';
import { copyBuild, SAFEGUARDS, type Safeguard } from './scratch-build.js';
import { runSeed, type SeedResult } from './seed-run.js';

interface Options {
  readonly seed: number;
  readonly seeds: number;
  readonly until?: number;
  readonly nodes: number;
  readonly upgrade: boolean;
  readonly broker?: BrokerKind;
  readonly messages: number;
  readonly faults: number;
  readonly patience: number;
  readonly parallel: number;
  readonly without?: Safeguard;
  readonly verbose?: boolean;
}

const CASES_SHOWN = 3;
const SHORT = { messages: 2000, faults: KINDS, patience: 1, upgrade: false };

const options = new Command('npm run chaos --')
  .addOption(new Option('--seed <n>', 'the first seed').argParser(positiveInteger).default(randomInt(1, 1e9), 'random'))
  .option('--seeds <n>', 'how many seeds to run on each broker', positiveInteger, 1)
  .option('--until <faults>', 'run as many seeds as it takes to reach this many faults', positiveInteger)
  .addOption(new Option('--broker <name>', 'run on one broker only').choices(BROKERS))
  .option('--messages <n>', 'messages for each seed, before duplicates', positiveInteger, 40_000)
  .option('--faults <n>', 'faults for each seed', positiveInteger, 500)
  .option('--patience <seconds>', 'the longest that a fault waits for work to resume', positiveInteger, 2)
  .option('--nodes <n>', "RabbitMQ's nodes", positiveInteger, 1)
  .option('--no-upgrade', 'start the workers on this build, not on the released one')
  .option('--parallel <n>', 'seeds at once', positiveInteger, 2)
  .addOption(new Option('--short', 'the form for CI: few messages, each kind of fault once').implies(SHORT))
  .addOption(
    new Option('--without <safeguard>', 'patch it out, to see the suite fail').choices(Object.keys(SAFEGUARDS)),
  )
  .option('--verbose', 'print each fault, and keep the logs of a seed that passes')
  .parse()
  .opts<Options>();

const brokers = options.broker ? [options.broker] : BROKERS;
const seedCount = options.until ? Math.ceil(options.until / options.faults / brokers.length) : options.seeds;
const seeds = Array.from({ length: seedCount }, (_, index) => options.seed + index);
const waiting = seeds.flatMap((seed) => brokers.map((broker) => ({ seed, broker })));
const results: SeedResult[] = [];

console.log(`Seeds from ${options.seed}, ${options.messages} messages each, on Node ${process.versions.node}`);
const released = options.upgrade ? await releasedCli() : undefined;
const build = await copyBuild(options.without);
await Promise.all(Array.from({ length: options.parallel }, runWaiting)).finally(build.remove);

const failed = results.filter(({ breaches }) => breaches.length > 0).length;
const faults = results.reduce((sum, result) => sum + result.faults, 0);
const amidWork = results.reduce((sum, result) => sum + result.amidWork, 0);
const rate = Math.round(faults / (performance.now() / 60_000));
console.log(`${results.length - failed} passed, ${failed} failed, ${faults} faults in all`);
console.log(`${rate} faults a minute. ${amidWork} struck just as a worker was seen to write`);
process.exitCode = failed > 0 ? 1 : 0;

async function runWaiting(): Promise<void> {
  for (let next = waiting.shift(); next; next = waiting.shift())
    results.push(await runAndPrint(next.seed, next.broker));
}

async function runAndPrint(seed: number, broker: BrokerKind): Promise<SeedResult> {
  const label = `${broker} seed ${seed}`;
  const startedAt = performance.now();
  const elapsed = () => `${((performance.now() - startedAt) / 1000).toFixed(1)} s`;
  const events: string[] = [];

  function report(event: string): void {
    events.push(`${new Date().toISOString()} ${event}`);
    if (options.verbose) console.log(`  ${label}, ${elapsed()}: ${event}`);
  }

  const settings = {
    ...options,
    seed,
    broker,
    patienceMs: options.patience * 1000,
    cliPath: build.cliPath,
    releasedCli: released,
    report,
  };
  const result = await runSeed(settings).catch(
    (error: Error): SeedResult => ({
      faults: 0,
      amidWork: 0,
      breaches: [{ claim: 'the run reaches its verdict', cases: [String(error.stack)] }],
      logs: [],
    }),
  );

  const hasPassed = result.breaches.length === 0;
  console.log(`${label}: ${hasPassed ? 'passed' : 'FAILED'}, ${result.faults} faults, ${elapsed()}`);
  if (hasPassed && !options.verbose) return result;

  const described = (most: number) =>
    result.breaches.map(({ claim, cases }) =>
      [`  Not true (${cases.length}): ${claim}`, ...cases.slice(0, most)].join('\n    '),
    );
  const path = join(tmpdir(), `rowgate-chaos-${broker}-${seed}.log`);
  await writeFile(path, [...events, ...described(1000), ...result.logs].join('\n'));
  console.log([...described(CASES_SHOWN), `  The faults and the workers' logs are in ${path}`].join('\n'));
  return result;
}
