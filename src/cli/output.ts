import type { Command } from 'commander';
import { errorText } from '../errors/error-text.js';
import { globalOptions } from './options.js';

/** Control characters, and those that reorder or break a line. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** One line that cannot steer a terminal. The escapes are JSON's, so a JSON text keeps its meaning. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (char) => {
    return SHORT_ESCAPES[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}

export function printLines(lines: readonly string[], stream: NodeJS.WritableStream = process.stdout): void {
  stream.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

/** Prints a command's result: as it is under `--json`, else as the given lines. */
export function printResult(command: Command, result: unknown, lines: readonly string[]): void {
  printLines(globalOptions(command).json ? [JSON.stringify(result)] : lines);
}

export function printError(error: unknown): void {
  printLines(errorText(error).split('\n'), process.stderr);
}

/** Lines of aligned columns. Null is an empty cell. */
export function table(header: readonly string[], rows: readonly (readonly unknown[])[]): string[] {
  const cells = [header, ...rows].map((row) => row.map((cell) => printable(String(cell ?? ''))));
  const widths = header.map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );

  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
