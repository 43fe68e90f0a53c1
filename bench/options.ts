import { Command, InvalidArgumentError, Option } from 'commander';

const SIDE_NAMES = ['hand-written', 'hand-tuned', 'graphile', 'dbos', 'rowgate'] as const;
export type SideName = (typeof SIDE_NAMES)[number];

export interface Options {
  readonly only?: readonly string[];
  readonly runs: number;
  readonly messages?: number;
  readonly side?: SideName;
  readonly concurrency?: number;
  readonly profile?: boolean;
}

export function parseOptions(names: readonly string[]): Options {
  return new Command('npm run bench --')
    .addOption(new Option('--only <name...>', 'suites or single measurements').choices(names))
    .option('--runs <n>', 'runs of which the median is taken', positiveInteger, 3)
    .option('--messages <n>', "the size of the backlog, in place of each measurement's own", positiveInteger)
    .addOption(new Option('--side <name>', 'run one side of each comparison').choices(SIDE_NAMES))
    .option('--concurrency <n>', 'messages at once for the other workers, to tune them', positiveInteger)
    .option('--profile', "write a .cpuprofile of Rowgate's worker to the current folder")
    .parse()
    .opts<Options>();
}

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}
