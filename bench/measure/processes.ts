import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';

const TICKS_PER_SECOND = 100;

/** The CPU time of a process and its descendants, ended ones included. Undefined except on Linux. */
function cpuSecondsOf(pid: number | undefined): number | undefined {
  if (pid === undefined || process.platform !== 'linux') return undefined;
  return ticksOfTree(pid) / TICKS_PER_SECOND;
}

/** Starts a stopwatch of CPU seconds. */
export function cpuWatch(pid: number | undefined): () => number | undefined {
  const before = cpuSecondsOf(pid);
  return () => (before === undefined ? undefined : (cpuSecondsOf(pid) as number) - before);
}

/** The most memory that the process has had resident. */
export function peakMebibytes(pid: number): number {
  return Number(/VmHWM:\s*(\d+) kB/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

/** Undefined where `ss` is missing, or the process is another user's. */
export async function listenerPid(port: string): Promise<number | undefined> {
  const listing = await promisify(execFile)('ss', ['-Hltnp', `sport = :${port}`]).catch(() => undefined);
  const pid = /pid=(\d+)/.exec(listing?.stdout ?? '')?.[1];
  return pid ? Number(pid) : undefined;
}

function ticksOfTree(root: number): number {
  const processes = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap(statOf);

  const ticksUnder = (pid: number): number =>
    processes
      .filter(({ parent }) => parent === pid)
      .reduce((sum, child) => sum + child.ticks + ticksUnder(child.pid), 0);
  return (processes.find(({ pid }) => pid === root)?.ticks ?? 0) + ticksUnder(root);
}

function statOf(pid: string): { pid: number; parent: number; ticks: number }[] {
  let text: string;
  try {
    text = readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch {
    // It has ended since the listing.
    return [];
  }

  // After the name, which may hold spaces, proc(5) has the state, the parent and, from the 12th field, four times.
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
  return [{ pid: Number(pid), parent: Number(fields[1]), ticks }];
}
