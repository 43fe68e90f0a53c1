import { SECONDS_PER_DAY } from './calendar-date.js';

const MOST_CACHED_DAYS = 50_000;
const LAST_SECOND_OF_INTL = 8.64e12;
const OFFSET = /GMT([+-])(\d\d):(\d\d)(?::(\d\d))?/;

interface Zone {
  readonly format: Intl.DateTimeFormat;
  /** The offset at the start of a UTC day. */
  readonly days: Map<number, number>;
}

const zones = new Map<string, Zone>();

/** By how many seconds the clocks of a zone are ahead of UTC at an instant. */
export function offsetAt(timezone: string, epochSeconds: number): number {
  if (timezone === 'UTC' || !Number.isFinite(epochSeconds)) return 0;

  // Intl takes microseconds to answer, so it is asked about an instant only on the days when the clocks change.
  const zone = zoneNamed(timezone);
  const day = Math.floor(epochSeconds / SECONDS_PER_DAY);
  const offset = offsetOnDay(zone, day);
  return offset === offsetOnDay(zone, day + 1) ? offset : lookUp(zone, epochSeconds);
}

function zoneNamed(timeZone: string): Zone {
  let zone = zones.get(timeZone);
  if (!zone) {
    zone = { format: new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' }), days: new Map() };
    zones.set(timeZone, zone);
  }
  return zone;
}

function offsetOnDay(zone: Zone, day: number): number {
  let offset = zone.days.get(day);
  if (offset === undefined) {
    if (zone.days.size >= MOST_CACHED_DAYS) zone.days.clear();
    offset = lookUp(zone, day * SECONDS_PER_DAY);
    zone.days.set(day, offset);
  }
  return offset;
}

function lookUp(zone: Zone, epochSeconds: number): number {
  const seconds = Math.max(-LAST_SECOND_OF_INTL, Math.min(epochSeconds, LAST_SECOND_OF_INTL));
  const match = OFFSET.exec(zone.format.format(seconds * 1000));
  if (!match) return 0;

  const size = Number(match[2]) * 3600 + Number(match[3]) * 60 + Number(match[4] ?? 0);
  return match[1] === '-' ? -size : size;
}
