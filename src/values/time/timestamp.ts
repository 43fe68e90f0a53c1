import { CalendarDate, pad, SECONDS_PER_DAY } from './calendar-date.js';
import { offsetAt } from './zone.js';

export const MICROS_PER_SECOND = 1_000_000;

/** What a calendar and a clock show. */
export interface WallClock {
  readonly date: CalendarDate;
  /** Since midnight. */
  readonly seconds: number;
  readonly micros: number;
  /** Seconds ahead of UTC, where that is known. */
  readonly offset?: number | undefined;
}

/** An instant, to the microsecond. */
export class Timestamp {
  /**
   * @param epochSeconds whole; infinite for Postgres's `infinity` and `-infinity`
   * @param micros from 0 to 999,999
   * @param gapOffset for a time that the clocks skipped: the offset with which it still reads as it was written, so
   *   that it reaches a `timestamp without time zone` unaltered
   */
  constructor(
    readonly epochSeconds: number,
    readonly micros = 0,
    readonly gapOffset: number | undefined = undefined,
  ) {}

  static fromEpochMs(ms: number): Timestamp {
    const seconds = Math.floor(ms / 1000);
    return new Timestamp(seconds, Math.floor((ms - seconds * 1000) * 1000));
  }

  static fromEpochMicros(total: bigint): Timestamp {
    const perSecond = BigInt(MICROS_PER_SECOND);
    const micros = ((total % perSecond) + perSecond) % perSecond;
    return new Timestamp(Number((total - micros) / perSecond), Number(micros));
  }

  /** As in Postgres, a time that occurs twice is the later one, and a skipped one has the offset before the change. */
  static fromWallClock({ date, seconds, micros, offset }: WallClock, timezone: string): Timestamp {
    const local = date.epochDays * SECONDS_PER_DAY + seconds;
    if (offset !== undefined) return new Timestamp(local - offset, micros);

    const after = offsetAt(timezone, local + SECONDS_PER_DAY);
    if (offsetAt(timezone, local - after) === after) return new Timestamp(local - after, micros);

    const before = offsetAt(timezone, local - SECONDS_PER_DAY);
    const skipped = offsetAt(timezone, local - before) !== before;
    return new Timestamp(local - before, micros, skipped ? before : undefined);
  }

  static startOf(date: CalendarDate, timezone: string): Timestamp {
    return Timestamp.fromWallClock({ date, seconds: 0, micros: 0 }, timezone);
  }

  get isFinite(): boolean {
    return Number.isFinite(this.epochSeconds);
  }

  get epochMs(): number {
    return this.epochSeconds * 1000 + Math.floor(this.micros / 1000);
  }

  get epochMicros(): bigint {
    return BigInt(this.epochSeconds) * BigInt(MICROS_PER_SECOND) + BigInt(this.micros);
  }

  wallClock(timezone: string): WallClock & { readonly offset: number } {
    const offset = this.gapOffset ?? offsetAt(timezone, this.epochSeconds);
    const local = this.epochSeconds + offset;
    const days = Math.floor(local / SECONDS_PER_DAY);
    const seconds = this.isFinite ? local - days * SECONDS_PER_DAY : 0;
    return { date: new CalendarDate(days), seconds, micros: this.micros, offset };
  }

  /** Unlike `wallClock('UTC')`, also for a time that the clocks skipped. */
  utcClock(): WallClock & { readonly offset: number } {
    return new Timestamp(this.epochSeconds, this.micros).wallClock('UTC');
  }

  /** ISO 8601, with the zone's offset. */
  toString(timezone = 'UTC'): string {
    const clock = this.wallClock(timezone);
    if (!this.isFinite) return clock.date.toString();
    return `${clock.date.toString()}T${timeText(clock)}${clock.offset === 0 ? 'Z' : offsetText(clock.offset)}`;
  }

  toJSON(): string {
    return this.toString();
  }
}

export function timeText({ seconds, micros }: WallClock): string {
  if (micros === 0) return clockText(seconds);
  return `${clockText(seconds)}.${micros % 1000 === 0 ? pad(micros / 1000, 3) : pad(micros, 6)}`;
}

export function offsetText(offset: number): string {
  const size = clockText(Math.abs(offset));
  return `${offset < 0 ? '-' : '+'}${offset % 60 === 0 ? size.slice(0, 5) : size}`;
}

function clockText(seconds: number): string {
  return `${pad(Math.floor(seconds / 3600), 2)}:${pad(Math.floor(seconds / 60) % 60, 2)}:${pad(seconds % 60, 2)}`;
}
