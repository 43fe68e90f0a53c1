import { Cron } from 'croner';
import { z } from 'zod';

function everFires(pattern: string): boolean {
  try {
    // Croner takes a text with a colon for one moment in time.
    return !pattern.includes(':') && new Cron(pattern).nextRun() !== null;
  } catch {
    return false;
  }
}

export const schedule = z
  .string()
  .refine(
    everFires,
    'Write a cron pattern that some day fits: minute, hour, day, month and weekday, as in "0 2 * * *".',
  )
  .describe('When workers start it: a cron pattern, read in "timezone". A sixth field, in front, is the second.');
