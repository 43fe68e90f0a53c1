import { type Logger, pino } from 'pino';
import { printLines } from './output.js';

const FORMAT = { timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level: string) => ({ level }) } };

/** A JSON object to a line, on standard output. */
export function jsonLog(level: string): Logger {
  return pino({ ...FORMAT, level });
}

/** For a person at a terminal. */
export function readableLog(level: string): Logger {
  return pino({ ...FORMAT, level, base: null }, { write: (line) => printLines(readable(line)) });
}

function readable(line: string): string[] {
  const { time, level, msg, reason, ...details } = JSON.parse(line);
  const pairs = Object.entries(details).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  const reasons = reason === undefined ? [] : String(reason).split('\n');

  return [
    [new Date(time).toTimeString().slice(0, 8), level.padEnd(5), msg, ...pairs].join('  '),
    ...reasons.map((text) => `  ${text}`),
  ];
}
