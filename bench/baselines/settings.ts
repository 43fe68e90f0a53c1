export interface Settings {
  readonly workload: string;
  readonly databaseUrl: string;
  readonly remoteUrl?: string | undefined;
  readonly brokerUrl: string;
  readonly queue: string;
  readonly retryQueue: string;
  /** Messages at once, each on a connection of its own. */
  readonly concurrency: number;
}

export function readSettings(): Settings {
  return JSON.parse(process.env.BASELINE_SETTINGS as string);
}
