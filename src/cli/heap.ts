import { setFlagsFromString } from 'node:v8';

/**
 * On a machine with much memory, V8 lets garbage grow to four times what is alive. Collecting sooner costs a plain worker
 * a tenth of its CPU, so it is only for a process that would otherwise grow large.
 */
export function limitHeapGrowth(): void {
  setFlagsFromString('--heap-growing-percent=75');
}
