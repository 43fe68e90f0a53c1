import { Filters } from '../../parts/filters.js';
import type { FormValues } from '../../parts/form.js';
import type { Params } from '../../shell/location.js';

export function DeadFilters({ params }: { params: Params }) {
  const { type, cause, id, since, before } = params;

  function paramsFor(values: FormValues): Params {
    const [from, to] = [values.since, values.before].map((local) => local && new Date(local).toISOString());
    return { cause: values.type === type ? cause : undefined, id: values.id?.trim(), since: from, before: to };
  }

  return (
    <Filters page="dead" placeholder="Text in the id, reason or body" {...{ params, paramsFor }}>
      <label>
        Exact id
        <input key={id} name="id" defaultValue={id} size={12} />
      </label>
      <label>
        From
        <input key={since} name="since" type="datetime-local" defaultValue={localTime(since)} />
      </label>
      <label>
        Until
        <input key={before} name="before" type="datetime-local" defaultValue={localTime(before)} />
      </label>
    </Filters>
  );
}

function localTime(iso: string | undefined): string {
  const date = new Date(iso ?? '');
  if (Number.isNaN(date.getTime())) return '';
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}
