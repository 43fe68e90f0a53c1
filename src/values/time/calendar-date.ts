export const SECONDS_PER_DAY = 86_400;

const MS_PER_DAY = SECONDS_PER_DAY * 1000;

// The calendar repeats every 400 years, which lets `Date` serve for years that it cannot hold itself.
const CYCLE_YEARS = 400;
const CYCLE_DAYS = 146_097;

export interface DateParts {
  /** As in ISO 8601: the year 0 is 1 BC. */
  readonly year: number;
  readonly month: number;
  readonly day: number;
}

/** A day, in no time zone. */
export class CalendarDate {
  /** @param epochDays days since 1970-01-01; infinite for Postgres's `infinity` and `-infinity` */
  constructor(readonly epochDays: number) {}

  /** Undefined if there is no such day. */
  static of(year: number, month: number, day: number): CalendarDate | undefined {
    if (month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month)) return undefined;
    return new CalendarDate(epochDaysOf(year, month, day));
  }

  get isFinite(): boolean {
    return Number.isFinite(this.epochDays);
  }

  parts(): DateParts {
    const cycles = Math.floor(this.epochDays / CYCLE_DAYS);
    const date = new Date((this.epochDays - cycles * CYCLE_DAYS) * MS_PER_DAY);
    return {
      year: date.getUTCFullYear() + cycles * CYCLE_YEARS,
      month: date.getUTCMonth() + 1,
      day: date.getUTCDate(),
    };
  }

  /** Stops at the end of a shorter month. */
  plusMonths(months: number): CalendarDate {
    const from = this.parts();
    const index = from.year * 12 + from.month - 1 + months;
    const year = Math.floor(index / 12);
    const month = index - year * 12 + 1;
    return new CalendarDate(epochDaysOf(year, month, Math.min(from.day, daysInMonth(year, month))));
  }

  toString(): string {
    if (!this.isFinite) return this.epochDays > 0 ? 'infinity' : '-infinity';

    const { year, month, day } = this.parts();
    return `${year < 0 ? '-' : ''}${pad(Math.abs(year), 4)}-${pad(month, 2)}-${pad(day, 2)}`;
  }

  toJSON(): string {
    return this.toString();
  }
}

export function pad(number: number, width: number): string {
  return String(number).padStart(width, '0');
}

function epochDaysOf(year: number, month: number, day: number): number {
  const cycles = Math.floor((year - 2000) / CYCLE_YEARS);
  return Date.UTC(year - cycles * CYCLE_YEARS, month - 1, day) / MS_PER_DAY + cycles * CYCLE_DAYS;
}

function daysInMonth(year: number, month: number): number {
  if (month === 2) return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
  return month === 4 || month === 6 || month === 9 || month === 11 ? 30 : 31;
}
