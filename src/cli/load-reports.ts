import type { CheckResult } from '../checks/run-check.js';
import type { Cause } from '../origins/loads/causes.js';
import type { LoadSummary } from '../origins/loads/run-type.js';
import type { RecycleSummary } from '../origins/rejected/recycle.js';
import { counted, table } from './output.js';

export function describeRun(summary: LoadSummary): string[] {
  const { id, loaded, rejected, skipped, ending, reason, resumedAfter, causes, recycled, afterLoad } = summary;
  const counts = `${counted(loaded, 'row')} loaded, ${rejected} rejected.`;
  if (ending === 'repeated') return [`Nothing changed: the load with this id had already ended, with ${counts}`];

  const lines = resumedAfter > 0 ? [`Went on after row ${resumedAfter}. In all: ${counts}`] : [counts];
  if (skipped > 0) lines.push(`${counted(skipped, 'source row')} changed meanwhile and will be read by the next run.`);
  lines.push(...describeCauses(causes));

  if (ending === 'refused') lines.push('', reason ?? '');
  if (ending === 'stopped') lines.push('', `Stopped: ${reason}`, ...(loaded > 0 ? [howToGoOn(id)] : []));
  if (recycled && recycled.loaded + recycled.rejected + recycled.skipped > 0) {
    lines.push('', ...describeRecycling(recycled));
  }
  return [...lines, ...afterLoad.flatMap((result) => ['', ...describeCheckResult(result)])];
}

export function howToGoOn(id: string): string {
  return `To go on from there and load no row twice, run it again with --id ${id}`;
}

export function describeRecycling({ loaded, rejected, skipped, obstacles, causes }: RecycleSummary): string[] {
  return [
    `Recycled: ${counted(loaded, 'row')} loaded, ${rejected} rejected again.`,
    ...(skipped > 0 ? [`${skipped} left alone:`, ...obstacles.map((obstacle) => `  ${obstacle}`)] : []),
    ...describeCauses(causes),
  ];
}

export function describeCheckResult({ check, table: name, rejected, removed, counts }: CheckResult): string[] {
  const fate = removed > 0 ? ', and moved to the rejected rows' : '';
  const rows = counts.map((count) => [count.name, count.kind, count.errors, count.message]);

  return [
    `Check ${check}: ${counted(rejected, 'bad row')} found in ${name}${fate}.`,
    ...(rows.length > 0 ? ['', ...table(['CHECK', 'KIND', 'ROWS', 'RULE'], rows)] : []),
  ];
}

function describeCauses(causes: readonly Cause[]): string[] {
  const rows = causes.map((cause) => [cause.cause, cause.rows, placesOf(cause), cause.message]);
  return rows.length > 0 ? ['', ...table(['CAUSE', 'ROWS', 'WHERE', 'FIRST ERROR'], rows)] : [];
}

function placesOf({ first, rows }: Cause): string {
  const hasLines = first.every(({ line }) => line !== undefined);
  const numbers = first.map(({ row, line }) => (hasLines ? line : row)).join(', ');
  return `${hasLines ? 'line' : 'row'}${rows > 1 ? 's' : ''} ${numbers}${rows > first.length ? ', …' : ''}`;
}
