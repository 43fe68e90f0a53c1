import type { Drain } from './measure/drain.js';
import type { Finding } from './suite.js';

export function perSecond(rate: number): string {
  return `${Math.round(rate).toLocaleString('en-US')}/s`;
}

export function printRun(label: string, text: string): void {
  console.log(`  ${label.padEnd(16)}${text}`);
}

export function printDrain(label: string, { rate, cpuSeconds }: Drain): void {
  const cpu = Object.entries(cpuSeconds).map(([name, seconds]) => `${name} ${seconds?.toFixed(2) ?? 'unknown'}`);
  printRun(label, `${perSecond(rate).padStart(9)}   CPU seconds: ${cpu.join(', ')}`);
}

export function printSummary(findings: readonly Finding[]): void {
  const widest = (textOf: (finding: Finding) => string) => Math.max(...findings.map((each) => textOf(each).length));
  const whatWidth = widest(({ what }) => what);
  const figureWidth = widest(({ figure }) => figure);

  console.log('\nMedians');
  for (const { what, figure, target } of findings) {
    const verdict = target ? `  ${target.met ? 'met   ' : 'MISSED'}  ${target.text}` : '';
    console.log(`  ${what.padEnd(whatWidth)}  ${figure.padStart(figureWidth)}${verdict}`);
  }
}
