import type { Analysis } from '../../../designer/protocol.js';
import { When } from '../../parts/when.js';
import { useDesign } from '../design.js';
import { useValue } from '../forms/inputs.js';
import { Field } from '../forms/schema-form.js';

const USUAL = {
  Never: undefined,
  Hourly: '0 * * * *',
  Nightly: '0 2 * * *',
  Weekdays: '0 7 * * MON-FRI',
  Monthly: '0 2 1 * *',
};

/** Such as `Jan 4, 02:00`, in the schedule's zone. Empty if there is no schedule. */
export function nextStartOf(schedule: Analysis['schedule']): string {
  if (!schedule?.times[0]) return '';

  const parts = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
  return new Date(schedule.times[0]).toLocaleString(undefined, { ...parts, timeZone: schedule.timezone });
}

export function Schedule() {
  const { schedule } = useDesign().analysis;
  const { value, isFixed, set } = useValue({ at: ['schedule'] });
  const format = new Intl.DateTimeFormat(undefined, {
    dateStyle: 'full',
    timeStyle: 'medium',
    timeZone: schedule?.timezone,
  });

  return (
    <>
      {!isFixed && (
        <div className="segments">
          {Object.entries(USUAL).map(([name, pattern]) => (
            <button key={name} type="button" aria-pressed={value === pattern} onClick={() => set(pattern)}>
              {name}
            </button>
          ))}
        </div>
      )}
      <Field at={['schedule']} />
      <section className="field" aria-label="Next times">
        <div className="field-head">
          <b>Next times</b>
          <small>{schedule ? `In ${schedule.timezone}` : 'None. A message, a command or a button starts it.'}</small>
        </div>
        <ol className="next-times">
          {schedule?.times.map((time) => (
            <li key={time}>
              {format.format(new Date(time))}{' '}
              <small>
                <When at={time} />
              </small>
            </li>
          ))}
        </ol>
      </section>
      <Field at={['timezone']} />
    </>
  );
}
