import { Form, type FormValues } from '../../parts/form.js';
import { SearchField } from '../../parts/search-field.js';
import { TypeSelect } from '../../parts/type-select.js';
import { goTo, linkTo, type Params } from '../../shell/location.js';

export function DeadFilters({ params }: { params: Params }) {
  const { type, cause, search, id, since, before } = params;

  function submit(values: FormValues): void {
    const [from, to] = [values.since, values.before].map((local) => local && new Date(local).toISOString());
    goTo('dead', { type, cause, search: values.search, id: values.id?.trim(), since: from, before: to });
  }

  return (
    <Form className="filters" onSubmit={submit}>
      <SearchField value={search} placeholder="Text in the id, reason or body" />
      <label>
        Exact id
        <input name="id" defaultValue={id} size={12} />
      </label>
      <label>
        From
        <input name="since" type="datetime-local" defaultValue={localTime(since)} />
      </label>
      <label>
        Until
        <input name="before" type="datetime-local" defaultValue={localTime(before)} />
      </label>
      <TypeSelect
        value={type}
        none="All types"
        onChange={(chosen) => goTo('dead', { ...params, type: chosen, cause: undefined, offset: undefined })}
      />
      <button type="submit">Search</button>
      {Object.keys(params).length > 0 && (
        <a className="button quiet" href={linkTo('dead')}>
          Clear
        </a>
      )}
    </Form>
  );
}

function localTime(iso: string | undefined): string {
  const date = new Date(iso ?? '');
  if (Number.isNaN(date.getTime())) return '';
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}
