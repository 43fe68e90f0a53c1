import type { RunningWorker } from '../../test/support/rowgate.js';
import type { Site } from '../../test/support/site.js';
import { until } from '../../test/support/wait.js';
import { secondsOf } from '../measure/file-load.js';
import { peakMebibytes } from '../measure/processes.js';
import { type Finding, under } from '../suite.js';

/** Gathers the findings of one site. Each limit is in seconds. */
export class Stopwatch {
  readonly findings: Finding[] = [];

  constructor(
    private readonly name: string,
    private readonly site: Site,
  ) {}

  async time(what: string, limit: number, work: () => Promise<unknown>): Promise<void> {
    this.findings.push(under(`${this.name}: ${what}`, await secondsOf(work), limit, ' s'));
  }

  command(line: string, limit: number, exitCode = 0): Promise<void> {
    return this.time(line, limit, async () => {
      const { code, stdout, stderr } = await this.site.cli(line.split(' '));
      if (code !== exitCode) throw new Error(`rowgate ${line} exited ${code}:\n${stderr}${stdout.slice(0, 1000)}`);
    });
  }

  /** Until so many messages have the status, from the start of `cause`. */
  reach(what: string, limit: number, wanted: { status: string; count: number }, cause: () => Promise<unknown>) {
    const query = `select count(*) from rowgate.messages where status = '${wanted.status}'`;

    return this.time(what, limit, async () => {
      await cause();
      await until(what, async () => Number(await this.site.rows(query)) === wanted.count);
    });
  }

  notePeak({ pid }: RunningWorker): void {
    this.findings.push({ what: `${this.name}: peak memory`, figure: `${peakMebibytes(pid).toFixed(0)} MiB` });
  }
}
