import type { LoadProgress } from '../origins/loads/load-cursor.js';

const WIDTH = 24;
const REDRAW_MS = 100;
const CLEAR_LINE = '\r\u001b[K';

/** One line on standard error, if that is a terminal. */
export class ProgressBar {
  private drawnAt = Number.NEGATIVE_INFINITY;

  show({ phase, rows, rejected, fraction }: LoadProgress): void {
    this.draw(`${phase}: ${rows} rows${rejected > 0 ? `, ${rejected} rejected` : ''}`, fraction);
  }

  draw(text: string, fraction: number | undefined): void {
    if (!process.stderr.isTTY || performance.now() - this.drawnAt < REDRAW_MS) return;
    this.drawnAt = performance.now();

    const filled = '#'.repeat(Math.round((fraction ?? 0) * WIDTH)).padEnd(WIDTH, '-');
    const bar = fraction === undefined ? '' : `[${filled}] ${Math.floor(fraction * 100)}%  `;
    const line = bar + text;
    process.stderr.write(CLEAR_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
  }

  clear(): void {
    if (Number.isFinite(this.drawnAt)) process.stderr.write(CLEAR_LINE);
  }
}
