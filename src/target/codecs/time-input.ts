import { type CalendarDate, pad } from '../../values/time/calendar-date.js';
import { offsetText, type Timestamp, timeText } from '../../values/time/timestamp.js';

/** @param time what follows the date, before the era */
export function writeDate(date: CalendarDate, time = ''): string {
  if (!date.isFinite) return date.toString();

  const { year, month, day } = date.parts();
  return `${pad(year > 0 ? year : 1 - year, 4)}-${pad(month, 2)}-${pad(day, 2)}${time}${year > 0 ? '' : ' BC'}`;
}

export function writeTimestamp(timestamp: Timestamp, timezone: string, withOffset: boolean): string {
  const clock = timestamp.wallClock(timezone);
  return writeDate(clock.date, ` ${timeText(clock)}${withOffset ? offsetText(clock.offset) : ''}`);
}
