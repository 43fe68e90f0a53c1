import type { Command } from 'commander';

export interface GlobalOptions {
  readonly config: string;
  readonly json?: boolean;
}

export function globalOptions(command: Command): GlobalOptions {
  return command.optsWithGlobals<GlobalOptions>();
}
